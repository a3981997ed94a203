// How soon a draft is ready, and the disk that it takes, beside `git worktree add` with a copy of the dependencies.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { benchHome, median, plantFiles, TILLER } from './support.mjs';

const FILES = { src: 2000, node_modules: 58_000 };
const ROUNDS = 3;

const { cwd, env, tiller } = benchHome();
const sh = (script) => execFileSync('bash', ['-ec', script], { cwd, env, encoding: 'utf8' });
/** Files that are hard links to the project's own take no room. */
const megabytes = (path) => Number.parseInt(sh(`du -sk .git ${path} | tail -1`), 10) / 1000;

function makeProject() {
  for (const [folder, amount] of Object.entries(FILES)) plantFiles(join(cwd, folder), amount);
  sh(
    'echo node_modules > .gitignore; git init -q; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a; git gc -q',
  );
}

function worktree(round) {
  const started = performance.now();
  sh(`git worktree add -q ../tree-${round}; cp -a node_modules ../tree-${round}/`);
  return { ms: performance.now() - started, mb: megabytes(`../tree-${round}`) };
}

/** From the launch to the agent's first request. */
async function draft(server) {
  const model = { TILLER_MODEL: 'mock', TILLER_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` };
  const started = performance.now();
  const child = spawn(TILLER, ['draft', 'wait'], { cwd, env: { ...env, ...model }, stdio: 'ignore' });
  const closed = once(child, 'close');
  const [, response] = await once(server, 'request', { signal: AbortSignal.timeout(120_000) });
  const ms = performance.now() - started;
  response.writeHead(400).end();
  await closed;
  const mb = megabytes('../.local/share/tiller');
  tiller(['drafts', 'drop', '--yes']);
  return { ms, mb };
}

const server = createServer().listen(0, '127.0.0.1');
try {
  await once(server, 'listening');
  makeProject();
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push({ draft: await draft(server), worktree: worktree(round) });
  for (const way of ['worktree', 'draft']) {
    const [ms, mb] = ['ms', 'mb'].map((unit) => Math.round(median(ROUNDS, (round) => rounds[round][way][unit])));
    console.log(`${way}: ${ms} ms, ${mb} MB`);
  }
} finally {
  server.close();
}

// What a contained command costs in a conversation, beside a model that takes a second to reply. With PEERS set, Codex
// runs the same commands in its own sandbox. Usage: node bench/contained.mjs [FILES…]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findShellTool, shortReply, startMock } from './race/mock-model.mjs';
import { benchHome, median, plantFiles, printTable, TILLER } from './support.mjs';

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1000, 60_000];
const ROUNDS = 10;
const [IDLE_MS, REPLY_MS] = [5000, 1000];
// Not one plain command, so the whole workspace is saved for it.
const commandOf = (round) => `echo ${round} >> p0/m0/f0.txt; sh -c true`;

function slowRounds() {
  let round = 0;
  return async ({ body }) => {
    const tool = findShellTool(body);
    if (!tool || round === ROUNDS) return shortReply()();
    await sleep(round++ ? REPLY_MS : IDLE_MS);
    return { call: { id: `call_${round}`, name: tool.name, args: tool.args(commandOf(round)) } };
  };
}

function tiller(url) {
  const env = { TILLER_MODEL: 'mock', TILLER_BASE_URL: `${url}/v1`, TILLER_API_KEY: 'dummy' };
  return { argv: [process.execPath, TILLER, 'ask', '--contained', 'go'], env };
}

function codex(url, home) {
  const peer = JSON.parse(readFileSync(join(import.meta.dirname, 'race/peers.json'), 'utf8')).codex;
  const fill = (text) => text.replace('{URL}', url).replace('{DIR}', home).replace('{PEERS}', process.env.PEERS);
  for (const [name, lines] of Object.entries(peer.files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), lines.map(fill).join('\n'));
  }
  return { argv: [fill(peer.command[0]), 'exec', '--sandbox', 'workspace-write', 'go'], env: peer.env };
}

/** The milliseconds from a tool call to the next request: of the first, and the median of the rest. */
async function waits(program, files) {
  const { home, cwd, env, time } = benchHome();
  plantFiles(cwd, files);
  time('git', ['init', '-q']);
  time('sync', []);
  const mock = await startMock({ script: slowRounds() });
  const { argv, env: own } = program(mock.url, home);
  await once(spawn(argv[0], argv.slice(1), { cwd, env: { ...env, ...own }, stdio: 'ignore' }), 'exit');
  mock.close();
  // A sandbox that can't start here fails fast, which must not count as speed.
  if (!readFileSync(join(cwd, 'p0/m0/f0.txt'), 'utf8').endsWith(`\n${ROUNDS}\n`)) return ['did not run', 'did not run'];
  const requests = mock.requests.filter(({ body }) => body && findShellTool(body));
  const [first, ...later] = requests.slice(1).map(({ at }, index) => at - requests[index].sentAt);
  return [first, median(later.length, (index) => later[index])];
}

const rows = [];
for (const files of sizes) rows.push(['Tiller', files, ...(await waits(tiller, files))]);
if (process.env.PEERS) rows.push(['Codex', sizes[0], ...(await waits(codex, sizes[0]))]);
printTable(
  "A contained command (ms; targets: at most twice the smallest tree's, half of Codex's, and 1,000 more at first)",
  ['Program', 'Files', 'The first, after five idle seconds', 'Later ones'],
  rows,
);

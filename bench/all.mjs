// `npm run bench`: installs this checkout as a user would, and times that copy. With PEERS set to a folder filled by
// race/install-peers.sh, it races the peers too, which needs Linux, root, iproute2, tmux and GNU time. With TEMPORAL and
// WEED set as in .ci/run, it also times runs on workers.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const scratch = mkdtempSync(join(tmpdir(), 'tiller-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
const output = (program, ...args) => execFileSync(program, args, { cwd: scratch, encoding: 'utf8' }).trim();

const tarball = output('npm', 'pack', '--silent', join(import.meta.dirname, '..'))
  .split('\n')
  .at(-1);
output('npm', 'install', '--silent', '--global', '--prefix', join(scratch, 'prefix'), `./${tarball}`);
console.log(`Installed size: ${(Number.parseInt(output('du', '-sk', 'prefix'), 10) / 1024).toFixed(1)} MB`);

const env = { ...process.env, TILLER: join(scratch, 'prefix/bin/tiller') };
const run = (script, ...args) =>
  execFileSync(process.execPath, [join(import.meta.dirname, script), ...args], {
    env,
    stdio: ['ignore', 'inherit', 'inherit'],
  });
run('commands.mjs');
run('undo.mjs');
run('contained.mjs');
run('drafts.mjs');
if (process.env.TEMPORAL) run('temporal.mjs', 'disk');
if (process.env.TEMPORAL && process.env.WEED) run('temporal.mjs', 'bucket');
if (process.env.PEERS) {
  run('race/race.mjs', '--out', join(scratch, 'samples.jsonl'));
  run('pipelines.mjs', join(process.env.PEERS, 'langgraph'));
}

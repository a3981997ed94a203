// Races `tiller run` against LangGraph on one mock model, interleaved, and prints the medians of whole processes.
// usage: [PEERS=dir] [ROUNDS=5] node bench/pipelines.mjs [PEER]
// PEER, by default $PEERS/langgraph, is filled by race/install-peers.sh. It needs GNU time.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { benchHome, median, printTable, TILLER } from './support.mjs';

const peer = process.argv[2] ?? (process.env.PEERS && join(process.env.PEERS, 'langgraph'));
if (!peer) throw new Error('Set PEERS to a folder that bench/race/install-peers.sh has filled.');
const rounds = Number(process.env.ROUNDS ?? 5);
const race = join(import.meta.dirname, 'race');
const { home, env, time } = benchHome();
const range = (length) => Array.from({ length }, (_, index) => index);

const CASES = [
  { title: '3 steps', shape: 'chain', size: 3 },
  { title: '100 steps', shape: 'chain', size: 100 },
  { title: '1,000 items, 32 at a time', shape: 'fan', size: 1000 },
];
/** Tiller always asks for a stream. It gets a whole reply only from a server that sends nothing else. */
const HEATS = [
  { title: 'both stream', ours: 'stream', theirs: 'stream' },
  { title: 'both get whole replies', ours: 'whole', theirs: 'whole' },
  { title: 'Tiller streams, and LangGraph gets whole replies', ours: 'stream', theirs: 'whole' },
];

const mock = spawn(process.execPath, [join(race, 'mock-model.mjs'), 'markdown', '300'], {
  env: { PORT: '0' },
  stdio: ['ignore', 'pipe', 'inherit'],
});
process.on('exit', () => mock.kill());
const address = String((await once(mock.stdout, 'data'))[0]).trim();
const baseUrl = (mode) => `${address}/${mode}/v1`;

const samples = new Map();
const middle = (name, unit) => median(rounds, (round) => samples.get(name)[round][unit]);

function measure(name, cwd, args, variables) {
  const usage = join(home, 'usage');
  const command = ['-f', '%M %U %S', '-o', usage, process.execPath, ...args];
  const ms = time('time', command, { cwd, env: { ...env, ...variables }, stdio: ['ignore', 'ignore', 'pipe'] });
  const [kilobytes, user, system] = readFileSync(usage, 'utf8').split(' ').map(Number);
  samples.set(name, [...(samples.get(name) ?? []), { seconds: ms / 1000, cpu: user + system, mb: kilobytes / 1024 }]);
}

const runTiller = (name, folder, mode) =>
  measure(name, folder, [TILLER, 'run'], { TILLER_MODEL: 'gpt-4o', TILLER_BASE_URL: baseUrl(mode) });

const freshFolder = () => mkdtempSync(join(home, 'run-'));

/** Like the peer, each step gets the whole answer of the last, and the answers are kept in the state. */
function project(shape, size, withOutputs = false) {
  const output = (n) => (withOutputs ? `output: output/s${n}.md, ` : '');
  const link = (n) =>
    `  - { step: s${n}, roles: [w], ${output(n)}context_window: 0, prompt: "${n ? `{{ steps.s${n - 1}.text }}` : 'go'}" }\n`;
  const fan =
    '  - { step: work, roles: [w], for_each: { rows: items.jsonl }, max_concurrency: 32, prompt: "item {{ item }}" }\n';
  const folder = freshFolder();
  const steps = shape === 'chain' ? range(size).map(link).join('') : fan;
  writeFileSync(join(folder, 'tiller.yaml'), `roles: { w: { system_prompt: You are a worker. } }\npipeline:\n${steps}`);
  writeFileSync(join(folder, 'items.jsonl'), range(size).join('\n'));
  return folder;
}

copyFileSync(join(race, 'langgraph.mjs'), join(peer, 'langgraph.mjs'));
for (const _ of range(rounds)) {
  for (const { shape, size } of CASES) {
    for (const mode of ['stream', 'whole']) {
      measure(`peer ${mode} ${size}`, peer, ['langgraph.mjs', shape, size, freshFolder(), baseUrl(mode), mode]);
      runTiller(`tiller ${mode} ${size}`, project(shape, size), mode);
    }
  }
  const large = project('fan', 10_000);
  runTiller('large', large, 'stream');
  runTiller('again', large, 'stream');
  rmSync(large, { recursive: true });
  for (const size of [100, 1000]) runTiller(`files ${size}`, project('chain', size, true), 'stream');
}
mock.kill();

for (const { title, ours, theirs } of HEATS) {
  const rows = CASES.map(({ title, size }) => {
    const both = (unit) => [middle(`tiller ${ours} ${size}`, unit), middle(`peer ${theirs} ${size}`, unit)];
    const [seconds, cpu, mb] = ['seconds', 'cpu', 'mb'].map(both);
    const times = seconds.map((each) => `${each.toFixed(2)} s`);
    return [title, ...times, seconds[1] / seconds[0], ...[cpu, mb].map(([own, other]) => (own / other).toFixed(2))];
  });
  const head = ['', 'Tiller', 'LangGraph', 'Times as fast', 'Share of the CPU time', 'Share of the memory'];
  printTable(`Pipelines: ${title}`, head, rows);
}
const growth = middle('large', 'seconds') / middle('tiller stream 1000', 'seconds');
console.log(
  `\n10,000 items take ${growth.toFixed(1)} times as long as 1,000, and ${middle('again', 'seconds').toFixed(2)} s when all are up to date.`,
);
const [hundred, thousand] = [100, 1000].map((size) => middle(`files ${size}`, 'seconds').toFixed(2));
console.log(`With an output file for each step, 100 steps take ${hundred} s, and 1,000 take ${thousand} s.`);

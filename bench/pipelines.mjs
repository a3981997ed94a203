// Races `tiller run` against LangGraph on one mock model, interleaved, and prints the medians of whole processes.
// usage: node bench/pipelines.mjs PEER [ROUNDS]
// PEER is a folder in which @langchain/{core,openai,langgraph,langgraph-checkpoint-sqlite} are installed.
// It needs GNU time.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TILLER } from './support.mjs';

const [peer, rounds = 5] = process.argv.slice(2);
const race = join(import.meta.dirname, 'race');
const scratch = mkdtempSync(join(tmpdir(), 'tiller-bench-'));
const range = (length) => Array.from({ length }, (_, index) => index);

function measure(cwd, args) {
  const model = { TILLER_MODEL: 'gpt-4o', TILLER_BASE_URL: `${address}/v1` };
  const memory = join(scratch, 'memory');
  const options = {
    cwd,
    env: { PATH: process.env.PATH, HOME: scratch, ...model },
    stdio: ['ignore', 'ignore', 'pipe'],
  };
  const start = performance.now();
  const { status, stderr } = spawnSync('time', ['-f', '%M', '-o', memory, process.execPath, ...args], options);
  if (status !== 0) throw new Error(String(stderr));
  return { seconds: (performance.now() - start) / 1000, megabytes: Number(readFileSync(memory, 'utf8')) / 1024 };
}

const freshFolder = () => mkdtempSync(join(scratch, 'run-'));

/** Like the peer, each step gets the whole answer of the last, and the answers are kept in the state. */
function project(shape, size) {
  const link = (n) =>
    `  - { step: s${n}, roles: [w], context_window: 0, prompt: "${n ? `{{ steps.s${n - 1}.text }}` : 'go'}" }\n`;
  const fan =
    '  - { step: work, roles: [w], for_each: { rows: items.jsonl }, max_concurrency: 32, prompt: "item {{ item }}" }\n';
  const folder = freshFolder();
  const steps = shape === 'chain' ? range(size).map(link).join('') : fan;
  writeFileSync(join(folder, 'tiller.yaml'), `roles: { w: { system_prompt: You are a worker. } }\npipeline:\n${steps}`);
  writeFileSync(join(folder, 'items.jsonl'), range(size).join('\n'));
  return folder;
}

const samples = new Map();
const add = (name, sample) => samples.set(name, [...(samples.get(name) ?? []), sample]);
const median = (name, unit) =>
  samples
    .get(name)
    .map((sample) => sample[unit])
    .sort((a, b) => a - b)[Math.floor(rounds / 2)];
const CASES = [
  ['chain', 3],
  ['chain', 100],
  ['fan', 1000],
];

const mock = spawn(process.execPath, [join(race, 'mock-model.mjs'), 'markdown', '300'], {
  env: { PORT: '0' },
  stdio: ['ignore', 'pipe', 'inherit'],
});
const address = String((await once(mock.stdout, 'data'))[0]).trim();
try {
  const script = readFileSync(join(race, 'langgraph.mjs'), 'utf8');
  writeFileSync(join(peer, 'langgraph.mjs'), script.replace(/http:\/\/127\.0\.0\.1:\d+/, address));
  for (const _ of range(Number(rounds))) {
    for (const [shape, size] of CASES) {
      add(`peer ${size}`, measure(peer, ['langgraph.mjs', shape, size, freshFolder()]));
      add(`tiller ${size}`, measure(project(shape, size), [TILLER, 'run']));
    }
    const large = project('fan', 10_000);
    add('large', measure(large, [TILLER, 'run']));
    add('again', measure(large, [TILLER, 'run']));
  }
} finally {
  mock.kill();
  rmSync(scratch, { recursive: true });
}

const both = (size, unit) => [median(`tiller ${size}`, unit), median(`peer ${size}`, unit)];
for (const [shape, size] of CASES) {
  const [[ours, theirs], [small, big]] = [both(size, 'seconds'), both(size, 'megabytes')];
  const time = `${ours.toFixed(2)} s against ${theirs.toFixed(2)} s (${(theirs / ours).toFixed(1)} times as fast)`;
  console.log(
    `${shape} ${size}: ${time}, ${small.toFixed(0)} MB against ${big.toFixed(0)} MB (${(small / big).toFixed(2)})`,
  );
}
const growth = median('large', 'seconds') / median('tiller 1000', 'seconds');
console.log(
  `fan 10000: ${growth.toFixed(1)} times as long as 1000; up to date in ${median('again', 'seconds').toFixed(2)} s`,
);

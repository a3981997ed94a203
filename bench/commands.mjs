// Times every command, whole, at its usual size and at ten times that. Usage: node bench/commands.mjs [NAME…]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pty from '@lydell/node-pty';
import { benchHome, median, plantFiles, printTable, TILLER } from './support.mjs';

const RUNS = 5;
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const EDIT = "sed -i '1s/^/x/' p0/m0/f0.txt";

async function withMock(...script) {
  const mock = spawn(process.execPath, [join(import.meta.dirname, 'race/mock-model.mjs'), ...script]);
  process.on('exit', () => mock.kill());
  const url = String((await once(mock.stdout, 'data'))[0]).trim();
  return benchHome({ TILLER_MODEL: 'mock', TILLER_BASE_URL: `${url}/v1` });
}

/** From the start in a terminal until `wanted` is on the screen, having typed `keys` at the prompt. */
async function onTerminal({ cwd, env }, args, keys, wanted) {
  const started = performance.now();
  const terminal = pty.spawn(TILLER, args, { cwd, env: { ...env, TERM: 'xterm-256color' }, cols: 120, rows: 40 });
  let typed = false;
  await new Promise((resolve) => {
    terminal.onData((text) => {
      if (!typed && text.includes('custom/mock')) {
        typed = true;
        terminal.write(keys);
      }
      if (text.includes(wanted)) resolve();
    });
  });
  const elapsed = performance.now() - started;
  terminal.kill();
  await new Promise((resolve) => terminal.onExit(resolve));
  return elapsed;
}

async function withSessions(sessions, messages) {
  const home = await withMock('short');
  home.tiller(['ask', '-s', 's0', 'hello']);
  const root = join(home.home, '.local/state/tiller/sessions');
  const file = (n) => join(root, readdirSync(root)[0], `s${n}.jsonl`);
  const exchange = readFileSync(file(0), 'utf8').replace(/^.*\n/, '').replace('hello', 'some words '.repeat(30));
  appendFileSync(file(0), exchange.repeat(messages / 2));
  for (let n = 1; n < sessions; n++) cpSync(file(0), file(n));
  return home;
}

async function withPipeline(items) {
  const home = await withMock('markdown', 300);
  const step =
    '{ step: work, roles: [w], for_each: { rows: items.jsonl }, max_concurrency: 32, prompt: "item {{ item }}" }';
  writeFileSync(join(home.cwd, 'tiller.yaml'), `roles: { w: { system_prompt: Work. } }\npipeline: [${step}]`);
  writeFileSync(join(home.cwd, 'items.jsonl'), times(items, String).join('\n'));
  home.tiller(['run']);
  return home;
}

function withFiles(count, home = benchHome()) {
  plantFiles(home.cwd, count);
  return home;
}

const timing = (home, args, options) => () => home.tiller(args, options);
const afresh = (home, folder, args) => () => {
  rmSync(folder, { recursive: true, force: true });
  return home.tiller(args);
};

/** Each case: what its size counts, the usual size, and how to set up one sample. */
const CASES = {
  'node -e 0': [
    '',
    0,
    () => {
      const home = benchHome();
      return () => home.time(process.execPath, ['-e', '0']);
    },
  ],
  '--help': ['', 0, () => timing(benchHome(), ['--help'])],
  ask: ['', 0, async () => timing(await withMock('short'), ['ask', '--new', 'hello'])],
  'ask, with a pipe': [
    'MB',
    1,
    async (size) =>
      timing(await withMock('short'), ['ask', 'why?'], { input: 'GET /index.html 200 12ms\n'.repeat(size * 40_000) }),
  ],
  'ask, a long reply': [
    'deltas',
    20_000,
    async (size) => timing(await withMock('markdown', size), ['ask', '--new', 'hello']),
  ],
  do: [
    'files',
    1000,
    async (size) => timing(withFiles(size, await withMock('plan')), ['do', '--new', 'list the files']),
  ],
  risk: ['', 0, () => timing(benchHome(), ['risk', 'du -a | sort -rn | head'])],
  'risk --batch': [
    'commands',
    1000,
    (size) =>
      timing(benchHome(), ['risk', '--batch'], {
        input: times(size, (n) => `{"command":"grep -n x f${n} | sort -r > out"}\n`).join(''),
      }),
  ],
  'exec, an edit': ['files', 1000, (size) => timing(withFiles(size), ['exec', '--yes', '--', EDIT])],
  'undo, a deleted tree': [
    'files',
    1000,
    (size) => {
      const home = withFiles(size);
      return () => home.tiller(['exec', '--yes', '--', 'rm -r p*']) && home.tiller(['undo', '--yes']);
    },
  ],
  'interactive, resumed': [
    'messages',
    1000,
    async (size) => {
      const home = await withSessions(1, size);
      return () => onTerminal(home, ['-c'], 'typed', 'typed');
    },
  ],
  'interactive, one code block': [
    'lines',
    500,
    async (size) => {
      const home = await withMock('code', size);
      return () => onTerminal(home, [], 'go\r', 'MOCKDONE');
    },
  ],
  'sessions list': ['sessions', 100, async (size) => timing(await withSessions(size, 20), ['sessions'])],
  'sessions search': [
    'sessions',
    100,
    async (size) => timing(await withSessions(size, 20), ['sessions', 'search', 'absent']),
  ],
  run: [
    'items',
    100,
    async (size) => {
      const home = await withPipeline(size);
      return afresh(home, join(home.cwd, '.tiller'), ['run', '--force']);
    },
  ],
  'run, up to date': ['items', 100, async (size) => timing(await withPipeline(size), ['run'])],
  report: [
    'items',
    100,
    async (size) => timing(await withPipeline(size), ['report', '--format', 'html', '--output', 'report.html']),
  ],
  index: [
    'files',
    500,
    (size) => {
      const home = withFiles(size);
      return afresh(home, join(home.home, '.local'), ['index']);
    },
  ],
  'index, no change': ['files', 500, (size) => timing(withFiles(size), ['index'])],
};

async function measure(prepare, size) {
  const sample = await prepare(size);
  await sample();
  const samples = [];
  while (samples.length < RUNS) samples.push(await sample());
  return median(RUNS, (run) => samples[run]);
}

const wanted = process.argv.slice(2);
const rows = [];
for (const [name, [unit, size, prepare]] of Object.entries(CASES)) {
  if (wanted.length && !wanted.some((start) => name.startsWith(start))) continue;
  rows.push([
    name,
    size ? `${size} ${unit}` : '',
    await measure(prepare, size),
    size ? await measure(prepare, size * 10) : '',
  ]);
}
printTable('Whole commands (ms)', ['', 'Usual size', 'At that size', 'At ten times it'], rows);
process.exit();

import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

process.setMaxListeners(0);

/** The installed command, if TILLER names it; else this checkout's. */
export const TILLER = process.env.TILLER ?? join(import.meta.dirname, '../bin/tiller.cjs');

/** A throw-away HOME with a project folder. The environment is bare, since some variables slow Node's start. */
export function benchHome(variables = {}) {
  const home = mkdtempSync(join(tmpdir(), 'tiller-bench-'));
  const cwd = join(home, 'project');
  mkdirSync(cwd);
  process.on('exit', () => rmSync(home, { recursive: true, force: true }));
  const env = { PATH: process.env.PATH, HOME: home, LANG: 'C.UTF-8', ...variables };
  /** Runs a program to its end, and returns the milliseconds that it took. */
  function time(program, args, { input, ...options } = {}) {
    const started = performance.now();
    const stdio = [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'];
    const { status, stderr } = spawnSync(program, args, { cwd, env, input, stdio, maxBuffer: 1 << 30, ...options });
    if (status !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${status}: ${stderr}`);
    return performance.now() - started;
  }
  return { home, cwd, env, time, tiller: (args, options) => time(TILLER, args, options) };
}

/** Source-like files of about 2 kB, twenty to a folder. */
export function plantFiles(root, count) {
  for (let n = 0; n < count; n++) {
    const path = join(root, `p${Math.floor(n / 400)}`, `m${Math.floor(n / 20)}`, `f${n}.txt`);
    if (n % 20 === 0) mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `export const value${n} = compute(${n * 7919}, 'item');\n`.repeat(10 + (n % 60)));
  }
}

export function median(runs, sample) {
  const samples = Array.from({ length: runs }, (_, run) => sample(run)).sort((a, b) => a - b);
  return samples[runs >> 1];
}

export function printTable(title, head, rows) {
  const cell = (value) => (typeof value === 'number' ? String(+value.toFixed(value < 20 ? 1 : 0)) : value);
  console.log(`\n### ${title}\n`);
  for (const row of [head, head.map(() => '---'), ...rows]) console.log(`| ${row.map(cell).join(' | ')} |`);
}

import { spawnSync } from 'node:child_process';
import type { Part } from '../review/types.ts';

const FINDERS = ['pgrep', 'pidof', 'lsof'];
/** The options that pkill shares with pgrep, and that only choose processes. */
const SELECTS = /^(-[fxinovuUgGPst]+|--(full|exact|ignore-case|newest|oldest|euid|uid|parent)(=.*)?|[^-].*)$/;

function output(program: string, args: string[]): string {
  return (
    spawnSync(program, args, { encoding: 'utf8', timeout: 2000, stdio: ['ignore', 'pipe', 'ignore'] }).stdout ?? ''
  );
}

function pidsFrom(program: string, args: string[]): number[] {
  const text = output(program, args).trim();
  return /^[\d\s]+$/.test(text) ? text.split(/\s+/).map(Number) : [];
}

function aimedAt(part: Part, all: Part[]): number[] {
  const effect = part.effects.find(({ kind }) => kind === 'signals');
  if (!effect) return [];
  const known = ({ words }: Part): string[] | undefined =>
    words.every((word) => word !== undefined) ? words : undefined;
  const words = known(part) ?? [];
  if (part.program === 'pkill')
    return pidsFrom(
      'pgrep',
      words.filter((word) => SELECTS.test(word)),
    );
  if (part.program === 'fuser')
    return pidsFrom(
      'fuser',
      words.filter((word) => !word.startsWith('-')),
    );
  const named = (effect.names ?? []).flatMap((name) => pidsFrom('pgrep', ['-x', '--', name]));
  // `kill $(pgrep x)`: the part that supplies the ids only reads, so it can be run now.
  const finders = effect.complete
    ? []
    : all.filter((other) => other.level <= 2 && !other.allowed && FINDERS.includes(other.program ?? ''));
  return [
    ...(effect.pids ?? []),
    ...named,
    ...finders.flatMap((finder) => (known(finder) ? pidsFrom(finder.program ?? '', known(finder) ?? []) : [])),
  ];
}

/** The id, user and command line of each process that the parts would signal, as far as looking can tell. */
export function signalledProcesses(parts: Part[]): string[] {
  const pids = [...new Set(parts.flatMap((part) => aimedAt(part, parts)))].filter((pid) => pid > 0);
  const rows = pids.length ? output('ps', ['-o', 'pid=', '-o', 'user=', '-o', 'args=', '-p', pids.join(',')]) : '';
  const label = (row: string): string =>
    Number.parseInt(row, 10) === process.pid ? `${process.pid} Tiller itself` : row.slice(0, 200);
  return rows
    .split('\n')
    .filter(Boolean)
    .map((row) => label(row.trim().replace(/\s+/g, ' ')));
}

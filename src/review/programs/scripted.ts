import { type Call, note, reads, unproved, writes } from '../call.ts';
import { type AwkEffect, readAwk } from '../languages/awk.ts';
import { reviewFind } from '../languages/find.ts';
import { readSed } from '../languages/sed.ts';
import { has, type Options } from '../options.ts';
import { hasBsdTools } from '../platform.ts';
import type { EffectKind } from '../types.ts';
import { CONTAINER_TABLE, EVERY_CONTAINER, isExact, NUMBER } from '../values.ts';
import type { RowTable } from './row.ts';

/** The script is in the options that carry one, or else it is the first operand. */
function splitScript(call: Call, options: Options, operands: string[]): { script: string; files: string[] } {
  const inline = options.values.filter(([role]) => role === 'pattern').map(([, value]) => value);
  const fromFile = has(options, '-f --file');
  if (fromFile) unproved(call, 'runs a script from a file');
  const first = inline.length > 0 || fromFile ? 0 : 1;
  const script = [...inline, ...operands.slice(0, first)].join('\n').replaceAll(NUMBER, '1');
  if (!isExact(script)) unproved(call, 'runs a script that is not known beforehand');
  return { script, files: operands.slice(first) };
}

function checkSed(call: Call, options: Options): void {
  const inPlace = has(options, '-i -I --in-place');
  const operands = [...options.operands];
  const suffixes = ['-i', '-I', '--in-place'].flatMap((name) => options.given.get(name) ?? []);
  // BSD's `-i` takes its suffix as a word of its own.
  if (inPlace && /^(?:\.\w+)?$/.test(operands[0] ?? '-') && operands.length > 1)
    suffixes.push(...operands.splice(0, 1));
  const { script, files } = splitScript(call, options, operands);
  const readings = [readSed(script), ...(hasBsdTools(call.scope.context) ? [readSed(script, 'bsd')] : [])];
  if (inPlace && files.length === 0) note(call, 'writes', 'edits files in place');
  for (const file of inPlace ? files : []) {
    for (const suffix of new Set(['', ...suffixes])) writes(call, file + suffix, 'edits files in place');
  }
  for (const file of [...files, ...readings.flatMap((reading) => reading.reads)]) reads(call, file);
  for (const file of readings.flatMap((reading) => reading.writes)) writes(call, file);
  if (readings.some((reading) => reading.unproved)) unproved(call, 'has a sed script that may run commands');
}

const AWK_EFFECTS: Record<AwkEffect, [EffectKind, string]> = {
  runs: ['unknown', 'runs commands from awk'],
  // The rest of the program has not been read, so it is not known to do no more than write.
  writes: ['unknown', 'writes files from awk'],
  opens: ['unknown', 'opens further files from awk'],
  environment: ['secrets', 'shows variables, which may hold secrets'],
  unreadable: ['unknown', "has an awk program that can't be proved harmless"],
};

function checkAwk(call: Call, options: Options): void {
  const { script, files } = splitScript(call, options, options.operands);
  const takesFirstColumn = /^(?:NR *(?:>|!=) *1)? *\{ *print \$1;? *\}$/.test(script) && files.length === 0;
  if (takesFirstColumn && call.input === CONTAINER_TABLE) call.output = EVERY_CONTAINER;
  const effect = readAwk(script);
  if (effect) note(call, ...AWK_EFFECTS[effect]);
  for (const file of files) {
    if (/^\/inet[46]?\//.test(file)) note(call, 'network', 'uses the network');
    else if (!/^\w+=/.test(file)) reads(call, file);
  }
}

/** Programs that take a small language of their own. */
export const SCRIPTED: RowTable = {
  'sed gsed': {
    flags: `-anErsuz -iI=? -e=pattern -f=read --expression=pattern --file=read --in-place --quiet --silent --regexp-extended
      --separate --unbuffered --null-data --posix --debug --sandbox --follow-symlinks --line-length=`,
    operands: 'text...',
    traits: ['weak', 'wide'],
    check: checkSed,
  },
  'awk gawk mawk nawk': {
    flags:
      '-bM -Fv= -e=pattern -f=read --source=pattern --file=read --field-separator= --assign= --posix --re-interval --csv --sandbox',
    ordered: true,
    operands: 'text...',
    traits: ['weak', 'wide'],
    check: checkAwk,
  },
  'find gfind': { traits: ['weak', 'heavy', 'wide'], parse: reviewFind },
};

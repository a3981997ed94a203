import { type Call, effectOf, note, raise } from '../call.ts';
import { has, type Options } from '../options.ts';
import { ANY, display, isKnown, NUMBER } from '../values.ts';
import { does, REPORTS_ON_SYSTEM, type RowTable, reportsWith } from './row.ts';

function kill(call: Call, args: string[]): void {
  if (/^(?:-[lL]|--list|--table)$/.test(args[0] ?? '')) return;
  const signalWords = /^(?:-[sn]|--signal)$/.test(args[0] ?? '')
    ? 2
    : Number(args.length > 1 && /^-(?!-$)/.test(args[0] ?? ''));
  const probes = /^-?0$/.test(args[signalWords - 1] ?? '');
  const targets = args.slice(signalWords).filter((word) => word !== '--');
  if (probes && targets.every((target) => /^[\d\x04]+$/.test(target))) return;
  const pids = targets.filter((target) => /^\d+$/.test(target)).map(Number);
  Object.assign(effectOf(call, 'signals'), { pids, names: [], complete: pids.length === targets.length });
  raise(call, 3, 'stops or signals processes');
  if (targets.includes('-1') && !probes) raise(call, 4, 'stops every process');
}

function killByName(call: Call, options: Options): void {
  const names = options.operands.filter(isKnown).map(display);
  const complete = names.length > 0 && names.length === options.operands.length;
  Object.assign(effectOf(call, 'signals'), { pids: [], names, complete });
  raise(call, 3, 'stops or signals processes');
  const everyName = call.layers.at(-1)?.[0] === 'pkill' && names.some((name) => /^(?:\.[*+]?|\^)?$/.test(name));
  if (everyName && !has(options, '-P -g -s -t -x')) raise(call, 4, 'stops every process');
}

/** An option of `ps` whose value is the next word: a long one, letters with a dash, or BSD's letters without one. */
const PS_TAKES_VALUE = /^(?:--(?:sort|format|p?pid|user)|-(?!-)[^CGgOopqtUu]*[CGgOopqtUu]|(?!-)[^OokpqtU]*[OokpqU])$/;

/** `ps` shows variables for BSD's `e`, which has no dash. Linux reads `-e` the same way beside a letter that only BSD has. */
function showsEnvironment(args: string[]): boolean {
  let [dashed, bare] = ['', ''];
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? '';
    if (!word.startsWith('-')) bare += word.replace(/[OokpqtU].*/s, '');
    else if (!word.startsWith('--')) dashed += word.replace(/^-|[CGgOopqtU].*/gs, '');
    if (PS_TAKES_VALUE.test(word)) at++;
  }
  if (bare.includes('e') || dashed.includes('E') || (bare + dashed).includes(ANY)) return true;
  return (dashed.includes('e') && /[^AacdeFfHjLlMmNPTwyZ]/.test(dashed)) || args.some((arg) => /\benviron\b/.test(arg));
}

export const PROCESSES: RowTable = {
  'pgrep pidof': {
    ...REPORTS_ON_SYSTEM,
    check(call, options) {
      if ([...options.given.keys()].every((name) => /^-[fnosux]$/.test(name))) call.output = `${NUMBER} ${NUMBER}`;
    },
  },
  pmap: reportsWith('-dpqxX --extended --device', { operands: 'text...' }),
  pidstat: reportsWith('-dhIlrstuvw -CGp=', { operands: 'text...' }),
  ps: {
    traits: ['system'],
    parse(call, args) {
      if (showsEnvironment(args)) note(call, 'secrets', "shows processes' variables, which may hold secrets");
    },
  },
  'top htop btop': reportsWith('-1bcHiSt -dlnopsuUwEe=', { operands: 'text...' }),
  lsof: reportsWith('-abhlnNOPRtUVwX -cdgiprsFT=? -u=', { operands: 'name...', only: /^(?!\+m)/ }),
  fuser: reportsWith('-46acmuv -n=', { operands: 'name...' }),
  kill: { traits: ['system', 'wide'], parse: kill },
  'pkill killall': {
    flags: '* -gGPstuU= --signal= --user=',
    wholeWords: true,
    about: '-l',
    operands: 'text...',
    traits: ['system', 'wide'],
    check: killByName,
  },
  killall5: { parse: (call) => raise(call, 4, 'stops every process') },
  renice: does('signals', 'changes the priority of processes'),
};

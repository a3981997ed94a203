import { type Call, mentions, note, raise, unproved, writes } from '../call.ts';
import { xargsCommands } from '../observe/input.ts';
import { has, type Options, parseOptions, valuesOf } from '../options.ts';
import { absolute, furtherWords } from '../paths.ts';
import { copyScope, type Scope, setPositionals } from '../scope.ts';
import { ANY, display, isExact, isGlob, isKnown, maySplit, NUMBER, WORD } from '../values.ts';
import { passVariable } from '../variables.ts';
import { showsVariables } from './builtins.ts';
import type { Row, RowTable } from './row.ts';

/**
 * A program that runs another. `unwrap` gives the inner command's words. What it finds is firm, because an allow rule
 * speaks of the inner command alone.
 */
function wraps(
  flags: string,
  unwrap: (call: Call, options: Options) => string[] = (_, { operands }) => operands,
  inShell = false,
): Row {
  return {
    parse(call, args) {
      // A separate process can't change this shell's folder or variables.
      if (!inShell) call.scope = copyScope(call.scope);
      call.firm = true;
      const options = parseOptions(call.scope, args, { flags, ordered: true });
      if (options.unknown !== undefined)
        unproved(call, `runs a command with ${display(options.unknown)}, whose effect is not known`);
      for (const [role, value] of options.values) if (role === 'write') writes(call, value);
      const words = unwrap(call, options);
      call.firm = false;
      call.run(words);
    },
  };
}

function afterFirst(call: Call, { operands: [first = '', ...rest] }: Options): string[] {
  if (isGlob(first)) unproved(call, 'has a wildcard that could turn into a command');
  return rest;
}

function afterAssignments(call: Call, operands: string[]): string[] {
  const end = operands.findIndex((word) => !/^[^=\x00-\x03]+=/.test(word));
  for (const word of end < 0 ? operands : operands.slice(0, end)) {
    const cut = word.indexOf('=');
    passVariable(call, word.slice(0, cut), word.slice(cut + 1));
  }
  return end < 0 ? [] : operands.slice(end);
}

/** A new shell sees only the exported variables, and the review doesn't track which those are. */
function childShell(call: Call, positionals: string[]): Scope {
  const scope = copyScope(call.scope);
  for (const name of scope.variables.keys()) scope.variables.set(name, ANY);
  setPositionals(scope, positionals);
  return scope;
}

function runShellCode(call: Call, source: string, positionals: string[], isBash: boolean): void {
  if (!isExact(source)) unproved(call, 'runs shell code that is not known beforehand');
  // A plain sh reads these otherwise: to dash, `[[ a > b ]]` writes the file b.
  if (!isBash && /\[\[|(?<!\$)\(\(|\$['["]|&>/.test(source))
    unproved(call, 'runs code that sh may read otherwise than bash');
  call.runScript(source, childShell(call, positionals));
}

function runScriptOrInput(call: Call, options: Options): void {
  const [script = '-'] = options.operands;
  if (script === '-') {
    unproved(call, 'runs its input as commands');
    if (isKnown(call.input)) runShellCode(call, call.input, [], true);
  } else {
    if (!has(options, '-n')) unproved(call, 'runs a script');
    mentions(call, script);
  }
}

function shell(dialect: 'bash' | 'sh' | 'other'): Row {
  return {
    flags: '-celuvxn -o= --login --noprofile --norc',
    ordered: true,
    operands: 'text...',
    traits: ['wide'],
    check(call, options) {
      const [first, ...rest] = options.operands;
      const oddOption = valuesOf(options, '-o').some((name) => !/^(?:pipefail|errexit|nounset|xtrace)$/.test(name));
      if (dialect === 'other' || oddOption || first?.startsWith('+'))
        unproved(call, 'runs code in a shell that the review does not cover');
      if (has(options, '-c')) runShellCode(call, first ?? '', rest, dialect === 'bash');
      else runScriptOrInput(call, options);
    },
  };
}

/** Whether every xargs would replace each placeholder. None does in the program's name, BSD's `-I` stops after five words, and its `-J` after one whole word. */
function replacesEvery(command: string[], placeholder: string, options: Options): boolean {
  const holders = command.filter((word) => word.includes(placeholder));
  if (command[0]?.includes(placeholder)) return false;
  return has(options, '-J') ? holders.length === 1 && holders[0] === placeholder : holders.length <= 5;
}

/** The arguments that xargs makes of its input. */
function itemsOf(call: Call, input: string, options: Options): string[] {
  const items = input.split(/\s+/).filter(Boolean);
  // In batches, or cut elsewhere than at spaces, any item could land in any place.
  const regrouped = items.length > 1 && has(options, '-n -L -l -s -0 -d --null --delimiter --max-args --max-chars');
  if (regrouped && !items.every((word) => word.includes(NUMBER))) return [ANY, ANY];
  if (isExact(input)) return items;
  // Without a delimiter, a name with a space in it becomes two words, and the second may look like an option.
  const splits = !has(options, '-0 --null -d --delimiter') && (maySplit(input) || isGlob(input));
  return [...items, ...(splits ? [furtherWords(call.scope, input)] : items)];
}

function fillPlaceholder(call: Call, options: Options, command: string[], placeholder: string, item: string): string[] {
  if (!isExact(placeholder) || has(options, '-L -l -n') || !replacesEvery(command, placeholder, options))
    unproved(call, 'builds commands that are not known beforehand');
  if (has(options, '-J'))
    return command.flatMap((word) => (word === placeholder ? itemsOf(call, item, options) : word));
  const line = /\s/.test(item.trim()) && isKnown(item) ? ANY : item.trim();
  return command.map((word) => word.replaceAll(placeholder, () => line));
}

function xargs(call: Call, options: Options): string[] {
  const command = options.operands.length > 0 ? options.operands : ['echo'];
  const input = call.input === '' || /["'\\]/.test(call.input) ? ANY : call.input;
  const delimiters = valuesOf(options, '-d --delimiter');
  const cutsElsewhere = delimiters.some((delimiter) => !/^(?:\\[n0]|\n)$/.test(delimiter));
  const item = cutsElsewhere ? ANY : input;
  const placeholder =
    valuesOf(options, '-I -J -i --replace').at(-1) ?? (has(options, '-i --replace') ? '{}' : undefined);
  call.input = ANY;
  const commands = call.feed && xargsCommands(call.feed, options, placeholder);
  call.feed = undefined;
  if (commands) {
    for (const words of commands) call.start(words, copyScope(call.scope));
    return [];
  }
  if (placeholder === undefined) return [...command, ...itemsOf(call, item, options)];
  return fillPlaceholder(call, options, command, placeholder, item);
}

function watched(reason: string, flags: string, skipFirst: boolean = false): Row {
  return wraps(flags, (call, options) => {
    note(call, 'unknown', reason);
    return skipFirst ? afterFirst(call, options) : options.operands;
  });
}

export const WRAPPERS: RowTable = {
  'sudo doas pkexec': wraps(
    '-AbEHiknPSs -CDghpRTUu= --user= --group= --preserve-env --login --shell',
    (call, options) => {
      call.traits.add('otherUser');
      if (has(options, '-i -D --login')) call.scope.cwd = ANY;
      const words = afterAssignments(call, options.operands);
      return words.length === 0 && has(options, '-s -i') ? ['bash'] : words;
    },
  ),
  'su runuser': {
    flags: '* -cs= --command=',
    operands: 'text...',
    check(call, options) {
      call.traits.add('otherUser');
      unproved(call, 'starts a shell');
      for (const source of valuesOf(options, '-c --command')) runShellCode(call, source, [], true);
    },
  },
  env: wraps('-0iv -uCS= --split-string= --null --ignore-environment --unset= --chdir=', (call, options) => {
    for (const folder of valuesOf(options, '-C --chdir')) call.scope.cwd = absolute(call.scope, folder);

    const split = valuesOf(options, '-S --split-string').flatMap((text) => text.match(/\S+/g) ?? []);
    if (split.length > 0) unproved(call, 'splits a string into a command');
    const words = afterAssignments(call, [...split, ...options.operands]);
    if (words.length === 0) showsVariables(call);
    else if (has(options, '-i -u --unset --ignore-environment') && words.some((word) => /git|sh$|xargs/.test(word))) {
      unproved(call, 'drops variables that keep git from running programs');
    }
    return words;
  }),
  command: wraps(
    '-pvV',
    (call, options) => {
      if (!has(options, '-V')) call.output = `/${WORD}`;
      return has(options, '-v -V') ? [] : options.operands;
    },
    true,
  ),
  builtin: wraps('', undefined, true),
  exec: wraps('', (call, { operands }) => {
    if (operands.length === 0 && call.input !== '') unproved(call, "changes the shell's input");
    return operands;
  }),
  'busybox toybox': wraps(''),
  nice: wraps('-# -n= --adjustment='),
  ionice: wraps('-t -cn= --class= --classdata='),
  stdbuf: wraps('-ioe= --input= --output= --error='),
  caffeinate: wraps('-dimsu -t='),
  time: wraps('-alpv -f= -o=write --verbose --portability --format= --output=write'),
  'timeout gtimeout': wraps('-v -ks= --foreground --preserve-status --verbose --signal= --kill-after=', afterFirst),
  'nohup setsid': wraps('-fw', (call, { operands }) => {
    raise(call, 3, 'starts a command that can outlive the shell');
    call.background = true;
    return operands;
  }),
  xargs: wraps(
    `-0oprtx -dEIJLnPs= -eil=? --null --no-run-if-empty --verbose --replace --delimiter= --max-args= --max-procs= --max-chars=`,
    xargs,
  ),
  watch: wraps('-bcdegptwx -n= --interval= --differences --no-title --color --exec', (call, options) => {
    if (has(options, '-x --exec')) return options.operands;
    runShellCode(call, options.operands.join(' '), [], false);
    return [];
  }),
  'strace ltrace': watched('traces a program', '-cfrtTy -eps= -o=write'),
  'flock taskset chrt': watched('runs a command under a lock or a scheduling policy', '-cnsx -w=', true),
  bash: shell('bash'),
  'sh dash ash': shell('sh'),
  'zsh ksh fish csh tcsh': shell('other'),
};

import { posix } from 'node:path';
import { memoized } from '../system/memoized.ts';
import { addPath, type Call, checkLinksBelow, mentions, note, reads, unproved, writes } from './call.ts';
import { observeDryRun } from './observe/dry-runs.ts';
import { has, type Options, parseOptions, type Role, valuesOf } from './options.ts';
import { absolute, mayBeOption, namesSecret } from './paths.ts';
import { hasBsdTools, isMac } from './platform.ts';
import { BSD } from './programs/bsd.ts';
import { PROGRAMS } from './programs/index.ts';
import type { Row } from './programs/row.ts';
import { copyScope, either } from './scope.ts';
import {
  ANY,
  asGlob,
  display,
  EVERY_CONTAINER,
  EVERYTHING,
  isExact,
  isGlob,
  isKnown,
  LISTED,
  specimen,
  WORD,
} from './values.ts';

const indexes = new Map<object, Map<string, unknown>>();

/** Rows are indexed on first use, to keep loading quick. */
function rowsByName<Item>(tables: Record<string, Item> | Record<string, Item>[]): Map<string, Item> {
  return memoized(indexes, tables, () => {
    const rows = [tables].flat().flatMap((table) => Object.entries(table));
    return new Map(rows.flatMap(([names, row]) => names.split(/\s+/).map((name) => [name, row])));
  }) as Map<string, Item>;
}

/** The variable or file, if there is one, that makes the program do what the command's text doesn't show. */
function steeringOf({ scope }: Call, row: Row): string | undefined {
  const { env, files } = scope.context;
  const isAbove = (folder: string, name: string): boolean =>
    !!files?.realpath(posix.join(folder, name)) || (folder.length > 1 && isAbove(posix.dirname(folder), name));
  return row.steeredBy
    ?.split(' ')
    .find((name) => (name.startsWith('$') ? env?.[name.slice(1)] : isAbove(scope.cwd, name)));
}

/** What would run in the program's place, if anything. */
function standInFor({ scope }: Call, program: string): string | undefined {
  const { env, files } = scope.context;
  if (env?.[`BASH_FUNC_${program}%%`]) return 'an exported function';
  const relativeFolders = env?.PATH?.split(':').filter((folder) => !folder.startsWith('/')) ?? [];
  const isHere = relativeFolders.some((folder) => files?.realpath(absolute(scope, `${folder || '.'}/${program}`)));
  return isHere ? 'a program in this folder' : undefined;
}

function noteInfluence(call: Call, influence: string | undefined, name: string): void {
  if (influence) unproved(call, `can't be proved harmless: ${influence} steers ${name}`);
}

const selectsSecret = (filter: string): boolean =>
  !filter.startsWith('!') && filter.split(/[{,}]/).some((glob) => namesSecret(asGlob(glob)));

function applyRole(call: Call, role: Role, value: string, recursive: boolean): void {
  // Many programs, such as `openssl x509`, take an address where they take a file.
  if (role === 'read' && /^(?:https?|ftp):\/\//i.test(value)) note(call, 'network', 'may use the network');
  else if (role === 'read') reads(call, value, recursive);
  else if (role === 'write' && value !== '-') writes(call, value);
  else if (role === 'name') addPath(call, 'reads', absolute(call.scope, value));
  else if (role === 'mention' || (role === 'pattern' && isGlob(value))) mentions(call, value);
  else if (role === 'filter' && selectsSecret(value))
    note(call, 'secrets', `reads ${display(value)}, which may hold secrets`);
}

/** What a recursive search reads besides its operands: the targets of links, and with no operand the current folder. */
function applyRecursion(call: Call, row: Row, options: Options, roles: Role[]): void {
  call.traits.add('heavy');
  if (row.follows && has(options, row.follows)) {
    const folders = options.operands.slice(roles.indexOf('read'));
    for (const folder of folders.length > 0 ? folders : ['.']) checkLinksBelow(call, folder);
  }
  const searchesInput = row.recursive === true && call.input !== '';
  if (options.operands.length < roles.length && !searchesInput) reads(call, '.', true);
}

function applyOperands(call: Call, row: Row, options: Options, name: string): void {
  const recursive = row.recursive === true || (!!row.recursive && has(options, row.recursive));
  const repeats = row.operands?.endsWith('...');
  let roles = (row.operands?.replace('...', '').split(' ') ?? []) as Role[];
  if (roles[0] === 'pattern' && has(options, '-e --regexp -f --file')) roles = roles.slice(1);
  if (recursive) applyRecursion(call, row, options, roles);
  options.operands.forEach((operand, index) => {
    // A glob may fill the next place as well.
    const places = isGlob(operand) ? [index, index + 1] : [index];
    for (const role of new Set(places.map((place) => roles[place] ?? (repeats ? roles.at(-1) : undefined)))) {
      if (role && row.only?.test(operand) !== false) applyRole(call, role, operand, recursive);
      else unproved(call, `can't be proved harmless: ${name} with ${display(operand)}`);
    }
  });
}

function applyChange(call: Call, [kind, reason]: NonNullable<Row['does']>, args: string[]): void {
  note(call, kind, reason);
  for (const arg of args) mentions(call, arg.replace(/^(?:-[\w-]+=|(?:\w+=)?@)/, ''));
}

const optionsOf = (call: Call, row: Row, args: string[]): Options =>
  parseOptions(call.scope, args, { ...row, ordered: row.ordered || !!row.verbs });

/** Adds what the BSD version of the program would do, where it reads the arguments differently. */
function applyBsdRow(call: Call, row: Row, program: string, args: string[]): void {
  const differences = hasBsdTools(call.scope.context) ? rowsByName(BSD).get(program) : undefined;
  if (!differences) return;
  const { unsafe, flags = '', ...rest } = differences;
  const bsdRow: Row = { ...row, ordered: true, ...rest, flags: `${row.flags ?? ''} ${flags}` };
  const [usual, bsd] = [optionsOf(call, row, args), optionsOf(call, bsdRow, args)];
  const option = unsafe?.split(' ').find((name) => bsd.given.has(name));
  if (option) unproved(call, `can't be proved harmless: ${program} takes ${option} differently on this system`);
  const summary = ({ given, operands }: Options): string => JSON.stringify([[...given], operands]);
  if (!rest.parse && !rest.only && summary(usual) === summary(bsd)) return;
  const { output } = call;
  applyRow(call, bsdRow, [program], args);
  call.output = either(output, call.output);
}

/** Whether a command with no listed verb does more than read. */
function isChange(row: Row, options: Options): boolean {
  if (row.unless !== undefined && has(options, row.unless)) return false;
  return row.verbs ? !(row.bare && options.operands.length === 0) : !!row.does;
}

function applyOutput(call: Call, row: Row, args: string[], options: Options): void {
  call.output = row.passes ? passedOn(call, row, args, options) : (row.prints ?? ANY);
  row.check?.(call, options);
  if (reshapesOutput(options) && call.output !== EVERY_CONTAINER) call.output = ANY;
}

function noteUnknownOption(call: Call, name: string, { unknown }: Options): void {
  if (unknown === undefined) return;
  const what = isExact(unknown) ? `the option ${unknown}` : 'a word that could be an option';
  unproved(call, `can't be proved harmless: ${name} with ${what}`);
}

/** `path` is the program and the verbs that led to this row. */
function applyRow(call: Call, row: Row, path: string[], args: string[]): void {
  for (const trait of row.traits ?? []) call.traits.add(trait);
  if (row.verbs) call.traits.add('verbs');
  if (row.parse) row.parse(call, args);
  else applyFields(call, row, path, args);
}

function applyFields(call: Call, row: Row, path: string[], args: string[]): void {
  const name = path.join(' ');
  const options = optionsOf(call, row, args);
  if (row.optionFiles) options.unknown ??= args.find((arg) => arg.startsWith('@') || mayBeOption(call.scope, arg, '@'));
  const [verb = '', ...rest] = options.operands;
  const verbRow = row.verbs && options.operands.length > 0 && rowsByName(row.verbs).get(verb);
  const changes = !verbRow && isChange(row, options);
  if (changes) {
    if (row.aliases && row.verbs) call.traits.add('alias');
    applyChange(call, row.does ?? ['unknown', `can't be proved harmless: ${display(`${name} ${verb}`.trim())}`], args);
  } else if (!verbRow) applyOperands(call, row, options, name);
  for (const [role, value] of options.values) applyRole(call, role, value, false);
  applyOutput(call, row, args, options);
  if (verbRow) {
    call.spellings.push([...path, verb, ...rest]);
    applyRow(call, verbRow, [...path, verb], rest);
    noteInfluence(call, steeringOf(call, verbRow), `${name} ${verb}`);
  }
  if (!changes) noteUnknownOption(call, name, options);
}

/** Help, or a value such as a label or a separator, puts text of its own into the output. */
function reshapesOutput(options: Options): boolean {
  if (has(options, '--help --version --label --replace --usage')) return true;
  return [...options.given].some(
    ([name, values]) => /separator|dirty|delimiter|relative|from/.test(name) && values.length > 0,
  );
}

/** The output of a filter. A list of files stays one, unless the filter picks secrets out of it or cuts its lines. */
function passedOn(call: Call, row: Row, args: string[], options: Options): string {
  if (row.passes === 'all' && args.length === 0 && !call.input.trim().includes('\n')) return call.input || ANY;
  const readsFiles = call.effects.some((effect) => effect.kind === 'reads');
  const picksSecrets = args.some((arg) => /env|secret|cred|ssh|rsa|key|pem/i.test(specimen(arg)));
  const cuts = has(options, '-o -c --only-matching --bytes') || valuesOf(options, '-r').length > 0;
  if (readsFiles || picksSecrets || cuts || isKnown(call.input)) return ANY;
  return row.passes === 'all'
    ? call.input
    : call.input.replaceAll(EVERYTHING, LISTED).replaceAll(EVERY_CONTAINER, WORD);
}

const SYSTEM_PATH = /^(?:\/usr(?:\/local)?|\/opt\/homebrew)?\/s?bin\/(?=[^/]+$)/;

function judgeUnlisted(call: Call, program: string, args: string[]): void {
  const what = isExact(program) ? `${program}, whose effects are not known` : 'a program that is not known beforehand';
  if (isMac(call.scope.context) && rowsByName(PROGRAMS).has(program.toLowerCase())) {
    // macOS finds `rm` under the name `RM`, but bash's builtins need their exact names.
    unproved(call, `runs ${what}`);
    call.scope = copyScope(call.scope);
    judge(call, [program.toLowerCase(), ...args]);
  } else {
    call.traits.add('unlisted');
    if (/^[a-z][\w:-]*$/.test(args[0] ?? '')) call.traits.add('verbs');
    applyChange(call, ['unknown', `runs ${what}`], args);
  }
}

/** Reviews a program and its arguments. */
export function judge(call: Call, [first = '', ...args]: string[]): void {
  const program = first.replace(SYSTEM_PATH, '');
  call.layers.push([program, ...args]);
  call.cwd = call.scope.cwd;
  // `/usr/bin/cd` is a process of its own, and changes nothing in this shell.
  if (program !== first) call.scope = copyScope(call.scope);
  const programs = rowsByName(PROGRAMS);
  const row =
    programs.get(program) ?? programs.get(program.replace(/^(python|pip)[\d.]+$|^(mkfs|newfs)[._]\w+$/, '$1$2'));
  if (!row) {
    judgeUnlisted(call, program, args);
    return;
  }
  if (call.scope.context.observer && observeDryRun(call, program, args)) return;
  const [only = ''] = args;
  const asksAbout = args.length === 1 && `--version --help ${row.about ?? ''}`.trim().split(' ').includes(only);
  if (!asksAbout || row.traits?.includes('project')) {
    applyRow(call, row, [program], args);
    applyBsdRow(call, row, program, args);
  }
  noteInfluence(call, standInFor(call, program) ?? steeringOf(call, row), program);
}

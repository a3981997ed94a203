import { addPath, type Call, mentions, note, reads, unproved, writes } from './call.ts';
import { has, type Options, parseOptions, type Role } from './options.ts';
import { absolute, mayBeOption, namesSecret } from './paths.ts';
import { PROGRAMS } from './programs/index.ts';
import type { Row, Table } from './programs/row.ts';
import { ANY, asGlob, display, isGlob, isKnown, isLiteral, LISTED, specimen } from './values.ts';

const indexes = new WeakMap<object, Map<string, Row>>();

/** Rows are indexed on first use, to keep loading quick. */
export function rowsByName(tables: Table | Table[]): Map<string, Row> {
  let index = indexes.get(tables);
  if (index) return index;
  index = new Map();
  for (const table of [tables].flat()) {
    for (const [names, row] of Object.entries(table)) for (const name of names.split(/\s+/)) index.set(name, row);
  }
  indexes.set(tables, index);
  return index;
}

/** Inherited variables that hand a program options or code which the command's text doesn't show. */
const HIDDEN_SETTINGS: Record<string, string[]> = {
  rg: ['RIPGREP_CONFIG_PATH'],
  tar: ['TAR_OPTIONS'],
  unzip: ['UNZIP', 'UNZIPOPT'],
  man: ['MANOPT'],
  git: ['GIT_EXTERNAL_DIFF', 'GIT_DIR', 'GIT_WORK_TREE', 'GIT_EXEC_PATH'],
};

function applyRole(call: Call, role: Role, value: string, recursive: boolean): void {
  if (role === 'read') reads(call, value, recursive);
  else if (role === 'write' && value !== '-') writes(call, value);
  else if (role === 'name') addPath(call, 'reads', absolute(call.scope, value));
  else if (role === 'mention' || (role === 'pattern' && isGlob(value))) mentions(call, value);
  else if (
    role === 'filter' &&
    !value.startsWith('!') &&
    value.split(/[{,}]/).some((glob) => namesSecret(asGlob(glob)))
  ) {
    note(call, 'secrets', `reads ${display(value)}, which may hold secrets`);
  }
}

function applyOperands(call: Call, row: Row, options: Options, name: string): void {
  const recursive = row.recursive === true || (!!row.recursive && has(options, row.recursive));
  const repeats = row.operands?.endsWith('...');
  let roles = (row.operands?.replace('...', '').split(' ') ?? []) as Role[];
  if (roles[0] === 'pattern' && has(options, '-e --regexp -f --file')) roles = roles.slice(1);
  if (recursive) call.traits.add('heavy');
  const searchesInput = row.recursive === true && call.input !== '';
  if (recursive && options.operands.length < roles.length && !searchesInput) reads(call, '.', true);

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

function applyRow(call: Call, row: Row, path: string[], args: string[]): void {
  const name = path.join(' ');
  for (const trait of row.traits ?? []) call.traits.add(trait);
  if (row.parse) {
    row.parse(call, args);
    return;
  }
  const options = parseOptions(args, {
    flags: row.flags ?? '',
    wholeWords: row.wholeWords,
    ordered: row.ordered || !!row.verbs,
    mayBeOption: (word) => mayBeOption(call.scope, word),
  });
  const [verb, ...rest] = options.operands;
  const verbRow = row.verbs && verb !== undefined ? rowsByName(row.verbs).get(verb) : undefined;
  const excused = row.unless !== undefined && has(options, row.unless);
  const lacksVerb = !!row.verbs && !verbRow && !excused && !(row.bare && verb === undefined);
  const changes = row.verbs ? lacksVerb : !!row.does && !excused;

  if (row.verbs) call.traits.add('verbs');
  if (changes)
    applyChange(
      call,
      row.does ?? ['unknown', `can't be proved harmless: ${display([name, verb].join(' ').trim())}`],
      args,
    );
  else if (!verbRow) applyOperands(call, row, options, name);
  for (const [role, value] of options.values) applyRole(call, role, value, false);

  if (row.prints !== 'input') call.output = row.prints ?? ANY;
  else call.output = passedOn(call, args, options);
  row.check?.(call, options);
  if (verbRow && verb !== undefined) {
    call.spellings.push([...path, verb, ...rest]);
    applyRow(call, verbRow, [...path, verb], rest);
  }
  if (options.unknown !== undefined && !changes) {
    const what = isLiteral(options.unknown) ? `the option ${options.unknown}` : 'a word that could be an option';
    unproved(call, `can't be proved harmless: ${name} with ${what}`);
  }
}

/** A filter leaves a listing a listing, unless it picks secrets out of it or adds lines of its own. */
function passedOn(call: Call, args: string[], options: Options): string {
  const readsFiles = call.effects.some((effect) => effect.kind === 'reads');
  const picksSecrets = args.some((arg) => /env|secret|cred|ssh|rsa|key|pem/i.test(specimen(arg)));
  if (readsFiles || picksSecrets || isKnown(call.input) || has(options, '-o -c --only-matching --bytes')) return ANY;
  return args.length === 0 ? call.input : call.input.replace(/[\x03\x06]/g, LISTED);
}

const SYSTEM_PATH = /^(?:\/usr(?:\/local)?|\/opt\/homebrew)?\/s?bin\/(?=[^/]+$)/;

/** Reviews a program and its arguments. */
export function judge(call: Call, [first = '', ...args]: string[]): void {
  const program = first.replace(SYSTEM_PATH, '');
  call.layers.push([program, ...args]);
  call.cwd = call.scope.cwd;
  const programs = rowsByName(PROGRAMS);
  const row =
    programs.get(program) ?? programs.get(program.replace(/^(python|pip)[\d.]+$|^(mkfs|newfs)[._]\w+$/, '$1$2'));
  if (!row) {
    const what = isLiteral(program)
      ? `${program}, whose effects are not known`
      : 'a program that is not known beforehand';
    if (/^[a-z][\w:-]*$/.test(args[0] ?? '')) call.traits.add('verbs');
    applyChange(call, ['unknown', `runs ${what}`], args);
    return;
  }
  const [only = ''] = args;
  const asksAbout = args.length === 1 && `--version --help ${row.about ?? ''}`.trim().split(' ').includes(only);
  if (asksAbout && !row.traits?.includes('project')) return;
  applyRow(call, row, [program], args);
  const setting =
    Object.hasOwn(HIDDEN_SETTINGS, program) && HIDDEN_SETTINGS[program]?.find((name) => call.scope.context.env?.[name]);
  if (setting) unproved(call, `takes further settings from $${setting}`);
}

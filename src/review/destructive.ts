// Finds the arguments that make a command destructive. It errs towards finding one: that only costs a question.
import { posix } from 'node:path';
import type { Call } from './call.ts';
import { absolute, mayBeOption } from './paths.ts';
import {
  DELETING_PROGRAMS,
  DESTRUCTIVE,
  DESTRUCTIVE_VERBS,
  DESTRUCTIVE_WORDS,
  type DestructiveForms,
  FINAL_VERBS,
  HARMLESS_OPTIONS,
  SAME_FORMS,
} from './programs/destructive.ts';
import { fixedStart, isExact, isGlob, isKnown, matchesName, NUMBER, specimen, UNSET } from './values.ts';

const FORMS = new Map(
  Object.entries(DESTRUCTIVE).flatMap(([names, forms]) => names.split(', ').map((name) => [name, forms] as const)),
);
/** Commands that lead to a row, as `gh pr` does to `gh pr merge`. */
const GROUPS = new Set([...FORMS.keys()].map((name) => name.replace(/ \S+$/, '')));

/** What the words read so far say about the next one. */
interface Reading {
  call: Call;
  /** The commands that this may be, such as `git` and `git push`, with their rows. */
  commands: Map<string, DestructiveForms>;
  previous: string;
  operands: number;
  /** Further operands are names, and not verbs. */
  pastVerbs: boolean;
  /** A `--` has been read. */
  pastOptions: boolean;
}

const some = ({ commands }: Reading, test: (forms: DestructiveForms) => unknown): boolean =>
  [...commands.values()].some(test);

const listed = ({ commands }: Reading, field: 'options' | 'verbs' | 'harmless' | 'values'): string[] =>
  [...commands.values()].flatMap((forms) => forms[field]?.split(' ') ?? []);

/** `db:dropAll` is `db`, `drop` and `all`. */
const piecesOf = (name: string): string[] =>
  name.split(/[:_-]|(?<=[a-z])(?=[A-Z])/).map((piece) => piece.toLowerCase());

function programKey(word: string): string {
  const name = posix.basename(word).replace(/(?<=^python|^pip)[\d.]+$/, '');
  return SAME_FORMS.get(name) ?? name;
}

function atVerb(reading: Reading): boolean {
  if (some(reading, (forms) => forms.tasks || forms.runs)) return true;
  const depths = [...reading.commands.values()].flatMap((forms) => forms.depth ?? []);
  if (reading.pastVerbs) return false;
  if (depths.length > 0) return reading.operands < Math.max(...depths);
  return reading.call.traits.has('verbs') || reading.call.traits.has('unlisted');
}

function isDestructiveOption(reading: Reading, word: string): boolean {
  const [option = ''] = word.split('=');
  if (/\s|^--no-(?!preserve)/.test(option) || [...HARMLESS_OPTIONS, ...listed(reading, 'harmless')].includes(option))
    return false;
  const name = option.replace(/^--?/, '');
  const options = listed(reading, 'options');
  const names = [...DESTRUCTIVE_WORDS, ...options.filter((each) => each.startsWith('--')).map((each) => each.slice(2))];
  if (names.includes(name) || name.split('-').some((piece) => DESTRUCTIVE_WORDS.includes(piece))) return true;
  if (option.startsWith('--')) return name !== '' && names.some((each) => each.startsWith(name));
  const letters = options.filter((each) => !each.startsWith('--')).join('');
  const values = listed(reading, 'values');
  for (const letter of /^\w*/.exec(name)?.[0] ?? '') {
    if (letters.includes(letter)) return true;
    if (values.includes(`-${letter}`)) break;
  }
  return false;
}

function isDestructiveVerb(reading: Reading, word: string): boolean {
  if (!/^[\w:-]+$/.test(specimen(word)) || listed(reading, 'harmless').includes(word)) return false;
  if (isGlob(word)) return DESTRUCTIVE_VERBS.some((verb) => matchesName(word, verb));
  if (!isKnown(word.replaceAll(NUMBER, ''))) return true;
  return listed(reading, 'verbs').includes(word) || piecesOf(word).some((piece) => DESTRUCTIVE_VERBS.includes(piece));
}

/** Whether an argument of `git checkout` is a file, and not a branch. */
function namesFile({ call, pastOptions }: Reading, word: string): boolean {
  if (pastOptions) return false;
  if (word === '--' || !isExact(word) || /^[.:/]|[*?[]|\/$|\.[a-z]\w*$/i.test(word)) return true;
  return call.scope.context.files?.realpath(absolute({ ...call.scope, cwd: call.cwd }, word)) !== undefined;
}

/** Whether the word could turn out to be a destructive one when the command runs. */
function mayHide(reading: Reading, word: string): boolean {
  const excused = some(reading, (forms) => forms.nothingToHide) && !some(reading, (forms) => forms.runs);
  if (isExact(word) || excused) return false;
  if (!isKnown(word) && some(reading, ({ start, text }) => text || (start && /^[\x00-\x03\x05]/.test(word))))
    return true;
  if (reading.pastOptions && !atVerb(reading)) return false;
  return mayBeOption(reading.call.scope, word) || /^-[^=]*$/.test(fixedStart(word));
}

function isDestructive(reading: Reading, word: string): boolean {
  if (mayHide(reading, word) || some(reading, ({ start, text }) => start?.test(word) || text?.test(word))) return true;
  if (/^-./.test(word) && word !== '--') return isDestructiveOption(reading, word);
  if (some(reading, (forms) => forms.resetsFiles) && namesFile(reading, word)) return true;
  if (some(reading, (forms) => forms.runs) && DELETING_PROGRAMS.includes(programKey(word))) return true;
  return atVerb(reading) && isDestructiveVerb(reading, word);
}

function enter({ commands }: Reading, command: string): void {
  const forms = FORMS.get(command);
  if (forms || GROUPS.has(command)) commands.set(command, forms ?? {});
}

function passOperand(reading: Reading, word: string): void {
  if (some(reading, (forms) => forms.runs) && FORMS.has(programKey(word))) {
    enter(reading, programKey(word));
    return;
  }
  if (!atVerb(reading)) return;
  // After an option, the word may be its value, with the verb still to come: `kubectl --user test delete`.
  const certain = !/^-[^=]*$/.test(reading.previous);
  if (certain && (FINAL_VERBS.includes(word) || isDestructiveVerb(reading, word))) reading.pastVerbs = true;
  if (certain) reading.operands++;
  for (const command of [...reading.commands.keys()]) enter(reading, `${command} ${word}`);
}

/** Reads one more word, and says if it is destructive. */
function read(reading: Reading, word: string): boolean {
  // To another verb the option may be a switch, and a glob may be several words.
  if (listed(reading, 'values').includes(reading.previous) && !/^-\S*$/.test(word) && !isGlob(word)) {
    reading.previous = '';
    return false;
  }
  const destructive = isDestructive(reading, word);
  if (word === '--') reading.pastOptions = true;
  else if (!word.startsWith('-')) passOperand(reading, word);
  reading.previous = word;
  return destructive;
}

/** For a program with no row, `-f` is taken to force, unless a file of settings follows it. */
const mayForce = (word: string, next: string = ''): boolean =>
  /^-(?=[a-zA-Z]{1,3}$).*f/.test(word) && !/\.(?:ya?ml|json|toml|ini|conf|cfg|xml|mk|sql)$|file$/i.test(next);

/** The first destructive argument after the first `spelled` words of the command, which a rule has spelled out. */
export function destructiveArgument(call: Call, spelled: number): string | undefined {
  const [program = '', ...given] = call.layers.at(-1) ?? [];
  const args = call.scope.context.env ? given.map((word) => word.replaceAll(UNSET, '')) : given;
  const key = programKey(program);
  const commands = new Map([[key, FORMS.get(key) ?? {}]]);
  const reading: Reading = { call, commands, previous: '', operands: 0, pastVerbs: false, pastOptions: false };
  const unlisted = call.traits.has('unlisted') && !FORMS.has(key);
  if (call.traits.has('alias') && spelled < 2) return args[0];
  for (const [index, arg] of args.entries()) {
    const words = some(reading, (forms) => forms.runs) ? arg.split(/[\s;&|()'"`]+|(?<=^--exec)=/) : [arg];
    const found =
      words.filter((word) => read(reading, word)).length > 0 || (unlisted && mayForce(arg, args[index + 1]));
    if (found && index + 1 >= spelled) return arg;
  }
  return [...commands.values()].map(({ text }) => text?.exec(call.input)?.[0]).find(Boolean);
}

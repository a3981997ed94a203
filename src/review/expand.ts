import { posix } from 'node:path';
import type { ArithmeticExpression, ParameterExpansionPart, ParsedScript, Word, WordPart } from 'unbash';
import { expandBraces, PIECE, PIECE_END } from './braces.ts';
import { type Call, unproved } from './call.ts';
import { observedWords } from './observe/query.ts';
import { expandGlob, furtherWords, joinToCwd } from './paths.ts';
import { endsElsewhereInMacBash, isMac, newerThanMacBash } from './platform.ts';
import { either, variableValue } from './scope.ts';
import {
  ANY,
  asGlob,
  isExact,
  isGlob,
  isKnown,
  isNumber,
  LISTED,
  literal,
  matchesName,
  maySplit,
  NUMBER,
  STAR,
  UNSET,
} from './values.ts';
import { readVariable, setVariable } from './variables.ts';

export interface Expansion {
  call: Call;
  /** Reviews a substitution, and gives what is known of its output. */
  substitute(script: ParsedScript | undefined): string;
  /** Counts expanded text against the limits. */
  charge(value: string): string;
  /** An expansion here can fail, and bash would then skip the rest of the line. */
  mayAbort(): void;
}

/** A piece of a word whose value is settled, but for splitting if it is an unquoted expansion. */
interface Piece {
  value: string;
  quoted: boolean;
}

const HIDDEN_CODE = 'calculates with text that could hide a command';

/** Bash evaluates a variable's text as arithmetic in turn, and runs any `$(…)` in a subscript there. */
export function requireNumber(call: Call, value: string): void {
  const plain = value
    .replace(/\b(?:0x[\da-f]+|\d+#\w+)/gi, '0')
    .replace(/[A-Za-z_]\w*/g, (name) => (isNumber(readVariable(call, name)) ? '0' : ANY));
  if (!/^[\d\s+*/%()\x01\x04-]*$/.test(plain) || /[A-Za-z_]\w*[\x01\x04]/.test(value)) unproved(call, HIDDEN_CODE);
}

export function calculate(expansion: Expansion, node: ArithmeticExpression | undefined): void {
  const { call } = expansion;
  switch (node?.type) {
    case 'ArithmeticBinary':
      calculate(expansion, node.right);
      if (node.operator !== '=') calculate(expansion, node.left);
      if (/^(?:[-+*/%&|^]|<<|>>)?=$/.test(node.operator)) assignNumber(call, node.left);
      break;
    case 'ArithmeticUnary':
      calculate(expansion, node.operand);
      if (node.operator === '++' || node.operator === '--') assignNumber(call, node.operand);
      break;
    case 'ArithmeticTernary':
      for (const branch of [node.test, node.consequent, node.alternate]) calculate(expansion, branch);
      break;
    case 'ArithmeticGroup':
      calculate(expansion, node.expression);
      break;
    case 'ArithmeticCommandExpansion':
      requireNumber(call, expansion.substitute(node.script));
      break;
    case 'ArithmeticWord':
      if (node.parts) requireNumber(call, expandParts(expansion, node.parts));
      else requireNumber(call, node.value.replace(/^\$(?:(?=[A-Za-z_])|[?#$]$)/, ''));
  }
}

function assignNumber(call: Call, target: ArithmeticExpression): void {
  const name = target.type === 'ArithmeticWord' ? target.value : ANY;
  // The assignment may sit in a branch that is not taken.
  setVariable(call, name, either(variableValue(call.scope, name), NUMBER));
}

/** `${name#pattern}` and `${name%pattern}`, with a single or a double operator. */
function trimmed(value: string, operator: string, pattern: string): string {
  const lengths = Array.from({ length: value.length + 1 }, (_, length) => length);
  for (const length of operator.length === 2 ? lengths.reverse() : lengths) {
    const cut = operator.startsWith('#') ? length : value.length - length;
    const [start, end] = [value.slice(0, cut), value.slice(cut)];
    if (matchesName(pattern, operator.startsWith('#') ? start : end)) return operator.startsWith('#') ? end : start;
  }
  return value;
}

type Operation<Type> = Extract<ParameterExpansionPart['operation'], { type: Type }>;

/** `${name:-word}`, `${name:=word}`, `${name:?word}` and `${name:+word}`, with or without the colon. */
function withDefault(expansion: Expansion, name: string, value: string, operation: Operation<'Default'>): string {
  const { call } = expansion;
  const { operator, operand: word } = operation;
  const operand = expandText(expansion, word);
  if (/['\\]/.test(word.text) && /[$`]/.test(operand)) unproved(call, 'has quoting that could hide a command');
  if (operator.endsWith('?')) return value === UNSET || value === '' ? ANY : value;
  if (operator.endsWith('+')) return ANY;
  const missing = value === UNSET ? call.scope.context.env !== undefined : value === '' && operator.startsWith(':');
  // Quotes within the operand would decide how it is split.
  const fallback = /["'\\]/.test(word.text) && !/^[\w./-]+$/.test(operand) ? ANY : operand;
  const ifPresent = isExact(value) ? value : either(value, fallback);
  const chosen = missing ? fallback : ifPresent;
  if (operator.endsWith('=')) setVariable(call, name, chosen);
  return chosen;
}

function applyOperation(expansion: Expansion, name: string, value: string, operation: Operation<string>): string {
  const text = (word: Word | undefined): string => (word ? expandText(expansion, word) : '');
  const unknown = value === UNSET ? UNSET : ANY;
  switch (operation.type) {
    case 'Default':
      return withDefault(expansion, name, value, operation);
    case 'Slice':
      for (const bound of [operation.offset, operation.length]) requireNumber(expansion.call, text(bound));
      return isNumber(value) ? NUMBER : ANY;
    case 'Replace':
      text(operation.pattern);
      text(operation.replacement);
      return ANY;
    case 'Remove': {
      const pattern = text(operation.operand);
      const simple = isExact(value) && value.length < 256 && /^[\w./*?-]{0,32}$/.test(operation.operand.text);
      return simple ? trimmed(value, operation.operator, asGlob(pattern)) : unknown;
    }
    case 'CaseModification':
      text(operation.operand);
      return unknown;
    default:
      if (operation.type !== 'Transform' || !/^[QULu]$/.test(operation.operand.text))
        unproved(expansion.call, 'expands a variable in a way that could run a command');
      return ANY;
  }
}

function parameter(expansion: Expansion, part: ParameterExpansionPart): string {
  const { call } = expansion;
  const { operation, index, prefix } = part;
  let value = readVariable(call, part.parameter);
  if (operation?.type !== 'Default') expansion.mayAbort();
  if (prefix === '!') unproved(call, 'uses a variable whose name is not known beforehand');
  if (index && !/^[@*]$/.test(index.text)) requireNumber(call, expandText(expansion, index));
  if (index && value !== NUMBER) value = ANY;
  if (operation) return applyOperation(expansion, part.parameter, value, operation);
  return prefix === '#' ? NUMBER : value;
}

function checkAge(call: Call, { type, text }: WordPart): void {
  if (type === 'AnsiCQuoted' && /\\[uU]/.test(text)) unproved(call, newerThanMacBash('a Unicode escape'));
  if ((type === 'CommandExpansion' || type === 'ProcessSubstitution') && endsElsewhereInMacBash(text))
    unproved(call, newerThanMacBash('an unmatched quote or parenthesis in a substitution'));
}

function expandPart(expansion: Expansion, part: WordPart): string {
  if (isMac(expansion.call.scope.context)) checkAge(expansion.call, part);
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
      return part.value;
    case 'AnsiCQuoted':
      return literal(part.value);
    case 'DoubleQuoted':
    case 'LocaleString':
      return expandParts(expansion, part.parts);
    case 'SimpleExpansion':
      return expansion.charge(readVariable(expansion.call, part.text.slice(1).replaceAll('\\\n', '')));
    case 'ParameterExpansion':
      return expansion.charge(parameter(expansion, part));
    case 'CommandExpansion':
      // Unlike `$(…)`, `${ …; }` runs in the shell itself.
      if (part.text.startsWith('${')) unproved(expansion.call, 'runs commands that can change the shell');
      return expansion.substitute(part.script).replace(/\n+$/, '');
    case 'ArithmeticExpansion':
      expansion.mayAbort();
      calculate(expansion, part.expression);
      return NUMBER;
    case 'ProcessSubstitution':
      expansion.substitute(part.script);
      return part.operator === '<' ? '/dev/stdin' : '/dev/stdout';
    default:
      return part.parts ? wrapped(part, expandParts(expansion, part.parts)) : part.text;
  }
}

function wrapped(part: WordPart, inside: string): string {
  if (part.type === 'BraceExpansion') return `{${inside}}`;
  return part.type === 'Glob' ? `[${inside}]` : ANY;
}

export const expandParts = (expansion: Expansion, parts: readonly WordPart[]): string =>
  parts.map((part) => expandPart(expansion, part)).join('');

/** The word's unquoted text, with a numbered stand-in for each piece that is quoted, escaped or expanded. */
function outline(expansion: Expansion, word: Word, pieces: Piece[]): string {
  const hold = (value: string, quoted: boolean): string => `${PIECE}${pieces.push({ value, quoted }) - 1}${PIECE_END}`;
  const bare = (text: string): string =>
    text.replace(/\\([\s\S])/g, (_, character: string) => (character === '\n' ? '' : hold(character, true)));
  const trace = (part: WordPart): string => {
    if (part.type === 'Literal') return bare(part.text);
    if (part.type === 'Glob' || part.type === 'BraceExpansion') {
      return part.parts ? wrapped(part, part.parts.map(trace).join('')) : bare(part.text);
    }
    const value = expandPart(expansion, part);
    if (part.type === 'ExtendedGlob') return hold(ANY, false);
    // "$@" and "${list[@]}" are several words in spite of their quotes.
    const several = part.type === 'DoubleQuoted' && /\$@|\$\{@|\[@\]/.test(part.text) && maySplit(value);
    return hold(value, !several && !part.type.endsWith('Expansion'));
  };
  const text = word.parts ? word.parts.map(trace).join('') : bare(word.text);
  // The parser takes some odd words, such as `a=($(b))c`, for plain text.
  if (/`|[$<>]\(|\$[{[]/.test(text)) unproved(expansion.call, 'has a word that could hide a command');
  return text;
}

function expandTilde({ call }: Expansion, text: string, pieces: Piece[]): string {
  return text.replace(/^((?:\w+=)?)~([\w.+-]*)(?=\/|$)/, (_, lead: string, user: string) => {
    const { home } = call.scope.context;
    let value = `${/^\/Users\//.test(home) ? '/Users' : '/home'}/${user}`;
    if (user === '') value = variableValue(call.scope, 'HOME');
    else if (user === '+') value = call.scope.cwd;
    else if (/^[-+\d]/.test(user)) value = ANY;
    else if (user === posix.basename(home)) value = home;
    else if (user === 'root') value = '/root';
    return `${lead}${PIECE}${pieces.push({ value, quoted: true }) - 1}${PIECE_END}`;
  });
}

const HELD = /\x12(\d+)\x13/g;

/** A word in a place where bash neither splits nor globs it, such as an assignment. */
export function expandText(expansion: Expansion, word: Word): string {
  const pieces: Piece[] = [];
  const text = expandTilde(expansion, outline(expansion, word, pieces), pieces);
  return text.replace(HELD, (_, index: string) => pieces[Number(index)]?.value ?? ANY);
}

/** A value for the extra words that an unquoted expansion may be split into. */
function spill({ call }: Expansion, value: string): string | undefined {
  if (value.includes(ANY)) return ANY;
  if (maySplit(value)) return value.includes(UNSET) ? UNSET : furtherWords(call.scope, value);
  const { files } = call.scope.context;
  if (!files || !isGlob(value)) return undefined;
  const matches = expandGlob(files, joinToCwd(call.scope, value));
  return !matches || matches.some((match) => /[\s*?[]/.test(posix.basename(match))) ? LISTED : undefined;
}

/** The arguments that a word becomes. One that may split is followed by a value that stands for the rest. */
export function expandWord(expansion: Expansion, word: Word): string[] {
  if (/^[\w./:=,+@%-]+$/.test(word.text)) return [word.text];
  const pieces: Piece[] = [];
  return expandBraces(outline(expansion, word, pieces)).flatMap((choice) => {
    const spilled: string[] = [];
    expansion.charge(choice);
    let quoted = false;
    const text = asGlob(expandTilde(expansion, choice, pieces)).replace(HELD, (_, index: string) => {
      const piece = pieces[Number(index)] ?? { value: ANY, quoted: false };
      expansion.charge(piece.value);
      quoted ||= piece.quoted;
      if (piece.quoted) return piece.value;
      const rest = spill(expansion, piece.value);
      if (rest) spilled.push(rest);
      return asGlob(piece.value).replace(/[ \t\n]+/g, PIECE);
    });
    const fields = text.replace(/\x0e+/g, STAR).split(PIECE).filter(Boolean);
    return fields.length === 0 && quoted ? [''] : [...fields, ...spilled];
  });
}

/** Like `expandWord`, but the observer, if there is one, fills in what the text leaves open. */
export function resolveWord(expansion: Expansion, word: Word): string[] {
  const values = expandWord(expansion, word);
  return values.every(isKnown) ? values : (observedWords(expansion.call.scope, word.text) ?? values);
}

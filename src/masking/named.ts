import { NAME_HINT, type NameKind, nameKind } from './names.ts';
import type { Span } from './spans.ts';
import { isHashOrId, isPlaceholder, looksRandom, nameWords } from './values.ts';

/** A value is judged by its start, so that a long line that is full of names takes linear time. */
const JUDGED_CHARACTERS = 160;
const NAME_CHARACTERS = 48;

/** Spaces, and the colours of a terminal. */
const GAP = String.raw`(?:[ \t]|\x1b\[[\d;]{0,12}m){0,40}`;
const QUOTE = String.raw`(?:\\{0,3}["'\x60])`;
const CHINESE_IS = '[：＝]|[是为為][:：]?';
/** What may stand between a name and its value, by group. */
const SEPARATORS = [
  // `<add key="NAME" value="…">`, and the `name:` and `value:` of Kubernetes.
  String.raw`(?<pair>${QUOTE}?,?(?:\r?\n[^\n]{0,160}?\s| {1,8}|(?=${QUOTE}))${QUOTE}?value${QUOTE}?${GAP}[:=]|</key>\s{0,40}<string>)`,
  // With a type, as in `NAME: str = "…"`, or before a YAML block.
  String.raw`(?<assign>:${GAP}[\w&]{1,12} =(?= ${QUOTE})|: [|>]-?\r?\n|${QUOTE}?(?:\]|\*\*)?${GAP}(?:=>|[:?]?=(?![=~])|:(?!:)(?:\*\* )?|${CHINESE_IS}))`,
  String.raw`(?<tag>>(?:<!\[CDATA\[)?)`,
  // `define('NAME', '…')`, `--NAME …`, netrc, a table, and prose.
  String.raw`(?<loose>${QUOTE},(?= ?${QUOTE})|\((?=${QUOTE})| is:? |${GAP}\| |[ \t]|(?<=[\u4e00-\u9fff]))`,
];
const NAMED = new RegExp(
  String.raw`(?<name>(?:${NAME_HINT})[\w.-]{0,32})(?:${SEPARATORS.join('|')})${GAP}(?:[brf](?=["']))?(?<quote>"""|${QUOTE})?`,
  'gi',
);

const ASSIGNMENT = /^(?:[a-z_]{4,}|[A-Z_]{4,})=[^=]/;

/** Where a value with no quotes ends. */
const ENDS = {
  query: /[\s"'`&#<>\\)\x1b]/g,
  list: /[\s"'`,;&)}<\\\x1b\u3000-\u9fff\uff00-\uffef]/g,
  tag: /[<\r\n]|\]\]>/g,
  word: /[\s"'`\x1b\u3000-\u9fff\uff00-\uffef]|\\[nr"]|[,;](?=\s|$|\\n|[A-Za-z ]{2,24}=)|&(?=[a-z_]{2,24}=)/g,
};
/** Where a quoted value ends, if not with its line. */
const CLOSERS: Record<string, RegExp> = { '"': /(?<!\\)"|[\r\n]/g, "'": /(?<!\\)'|[\r\n]/g, '`': /[`\r\n]/g };
const ESCAPED_CLOSER = /\\{1,3}["'`]|[\r\n]/g;

/** How a value is written: in quotes or a tag, as `NAME=value` in a shell, as a line of YAML or INI, or in any other way. */
type Form = 'quoted' | 'shell' | 'line' | 'bare' | 'loose';

interface Candidate {
  name: string;
  /** The rest of the line before the name, as far as it is near. */
  before: string;
  separator: string;
  groups: Record<string, string | undefined>;
}

function endPattern({ before, name, groups }: Candidate): RegExp {
  if (groups.quote) return CLOSERS[groups.quote.replace('"""', '"')] ?? ESCAPED_CLOSER;
  if (groups.tag || groups.pair?.endsWith('>')) return ENDS.tag;
  if (/[?&]$/.test(before) || /^[?&]/.test(name)) return ENDS.query;
  return /[;,({]$/.test(before) ? ENDS.list : ENDS.word;
}

function endOf(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.exec(text)?.index ?? text.length;
}

const ENDS_LINE = /^[ \t]*(?:$|[\r\n]|#|\\n)/;

/** A space alone assigns a value after a flag, in netrc, in a Dockerfile and in fish. */
function looseForm({ name, before, separator }: Candidate, after: string): Form {
  const isFlag = name.startsWith('--') && /^[ \t]/.test(separator);
  if (isFlag && (ENDS_LINE.test(after) || after.startsWith(' -'))) return 'line';
  return /\b(?:login \S+|ENV|set -[a-zA-Z]+) +$/.test(before) ? 'shell' : 'loose';
}

function formOf(candidate: Candidate, value: string, after: string): Form {
  const { name, before, separator, groups } = candidate;
  if (groups.loose !== undefined) return looseForm(candidate, after);
  if (groups.quote || (groups.tag && /^(?:<\/|\]\]>)/.test(after))) return 'quoted';
  if (groups.tag) return 'loose';
  // The last argument of a call, on a line of its own.
  if (/^[ \t]+$/.test(before) && /^[a-z_]+$/.test(name + value)) return 'line';
  if (separator === '=' && !/^[,)]/.test(after) && !value.endsWith('):') && !/[(,] ?$/.test(before)) return 'shell';
  return ENDS_LINE.test(after) ? 'line' : 'bare';
}

/** A name with its members, and what follows it. */
const EXPRESSION = /^[!&*@:([{+-]{0,3}([A-Za-z_$][\w$]*)((?:(?:\??\.|::|->)[A-Za-z_$#][\w$]*)*)(.*)/;
/** Words of a variable that holds a secret, or of a type. */
const VARIABLE = /^(?:pass\w*|pwd|secrets?|tokens?|keys?|hash|array|u?int|sha|base|utf)$/i;

const namesVariable = (text: string): boolean => nameWords(text).some((word) => VARIABLE.test(word));

/** A word counts as a variable, unless its digits are unusual for one, or it is the whole value on a line of settings. */
function isVariable(word: string, form: Form): boolean {
  if (namesVariable(word) && (/[a-z]{5}/.test(word) || !looksRandom(word))) return !/\d{3}$|\d[a-z]+\d/.test(word);
  return !/\d/.test(word) && !looksRandom(word) && !(form === 'line' && /^[a-z]{8,}$/.test(word));
}

/** Whether a value with no quotes is a variable, a member, a call, an index or a type. */
function isCode(value: string, form: Form): boolean {
  const [, name, members = '', rest = ''] = EXPRESSION.exec(value) ?? [];
  if (!name) return /^(?:[([{/\\]|0x|\d+[.,)*/])/.test(value) && !looksRandom(value.slice(0, 40));
  if (!members && /^[)\]}?:]*$|^(?:\|\||&&|==)/.test(rest)) return form !== 'shell' && isVariable(name, form);
  const path = name + members;
  if (/\d/.test(path) && (!/[a-z]{4}/.test(path) || (looksRandom(name) && !namesVariable(name)))) return false;
  if (/^[([<]/.test(rest)) return form !== 'shell' || /^.[\w.]*$|[)\]([=]$/.test(rest);
  return !!members && /^(?:[!?)\]}:|&+]|$)/.test(rest) && (!looksRandom(members) || namesVariable(members));
}

function isPassword(value: string, form: Form, name: string): boolean {
  if (value.length < (form === 'shell' ? 4 : 6) || /^[^!-~]|^\d+\.\d+\.\d+$/.test(value)) return false;
  const namesItself = /pass|secret/i.test(value);
  if (/\s/.test(value)) return !namesItself && (/phrase|^[A-Z\d_]+$/.test(name) || /[a-z]\d/i.test(value));
  // Words alone may be a label, or the name of a field or of a variable.
  const isLabel = !/[\d!-,;-@]/.test(value) && (namesItself || /^[A-Z]+(?:_[A-Z]+)+$|[^ -~]/.test(value));
  return form === 'shell' || !isLabel;
}

function isToken(value: string, shortest: number): boolean {
  if (value.length < shortest || !/^[\w+/=.~:%|!@#$^&*-]+$/.test(value) || /^\d{4}-\d\d-\d\d/.test(value)) return false;
  return /[a-z]\d|\d[a-z]|[a-z][_-]\d{3}|\d{16}/i.test(value) || /[a-z]{20}/.test(value) || looksRandom(value);
}

function isSecret(value: string, kind: NameKind, form: Form, { name, before, groups }: Candidate): boolean {
  if (isPlaceholder(value) || (form !== 'quoted' && !groups.quote && isCode(value, form))) return false;
  if (isToken(value, 16) && looksRandom(value))
    return kind !== 'key' || /[?&]$/.test(before) || (form !== 'loose' && !isHashOrId(value));
  if (form === 'loose')
    return kind === 'password' && name !== 'secret' && isToken(value, 6) && !/password/i.test(value);
  if (kind === 'password') return isPassword(value, form, name);
  const isSetting = (form === 'shell' || form === 'line') && /^[a-z-]{12,}$/.test(value);
  return kind === 'token' && (isSetting || isToken(value, 8));
}

/** Amazon's names for stored secrets hold `:secret:`, after an account's number. */
const isResourceName = ({ name, before }: Candidate): boolean => name === 'secret' && /:\d{12}:$/.test(before);

function candidateAt(text: string, { 0: whole, index, groups = {} }: RegExpExecArray): Candidate {
  const near = text.slice(Math.max(0, index - NAME_CHARACTERS), index);
  let start = near.length;
  while (start && /[\w.-]/.test(near.charAt(start - 1))) start--;
  const { name: end = '' } = groups;
  const before = near.slice(near.lastIndexOf('\n') + 1, start);
  return { name: near.slice(start) + end, before, separator: whole.slice(end.length), groups };
}

/** The values that follow a secret's name, in the syntax of any settings file, command line, URL or sentence. */
export function namedValues(text: string): Span[] {
  const spans: Span[] = [];
  NAMED.lastIndex = 0;
  for (let match = NAMED.exec(text); match; match = NAMED.exec(text)) {
    const start = NAMED.lastIndex;
    const sample = text.slice(start, start + JUDGED_CHARACTERS);
    const candidate = candidateAt(text, match);
    const ending = endPattern(candidate);
    const value = sample.slice(0, endOf(ending, sample, 0));
    // After an empty value may come the next assignment.
    const kind = value.length >= 4 && !ASSIGNMENT.test(value) && nameKind(candidate.name);
    if (
      !kind ||
      isResourceName(candidate) ||
      !isSecret(value, kind, formOf(candidate, value, sample.slice(value.length)), candidate)
    )
      continue;
    NAMED.lastIndex = endOf(ending, text, start);
    spans.push({ start, end: NAMED.lastIndex });
  }
  return spans;
}

import { credentials } from './credentials.ts';
import { NAME_HINT, nameKind } from './names.ts';
import { isHashOrId, isPlaceholder, looksRandom } from './values.ts';

/** What one secret file holds. */
export interface SecretValues {
  /** Distinctive enough to be masked wherever they appear. */
  values: string[];
  /** Assignments of a secret that is short or a common word, such as `PIN=4711`: the whole text, and its name part. */
  assignments: [whole: string, name: string][];
}

const ASSIGNMENT = /^(?:export\s+|-\s+)?(["']?([^\s=:"']+(?::_\w+)?)["']?\s*(?:=|:(?!\/\/))\s*)(.*)$/;
/** A word or a number, such as `shop`, `2024`, `myShop` or `s3`. Names, hosts, paths and versions are made of these. */
const PLAIN_PART = /^(?:[A-Za-z]{0,20}|\d{1,10}|[A-Za-z\d]{1,5})$/;
const MAY_BE_SECRET = new RegExp(NAME_HINT, 'i');

function unquote(value: string): string {
  const withoutComment = value.replace(/\s#.*/, '').trim();
  return /^(["'`])(.*)\1/.exec(value)?.[2] ?? withoutComment.replace(/^["']|["']$/g, '');
}

/** The passwords in a value that is a URL, or a header. */
function credentialsIn(value: string): string[] {
  return credentials(value)
    .map(({ start, end }) => value.slice(start, end))
    .filter((password) => password.length > 8 || (password.length >= 4 && !/^(?:[a-z]+|\d+)$/.test(password)));
}

/** Where a value of a secret file is masked. */
function reachOf(name: string, value: string): 'everywhere' | 'beside its name' | 'nowhere' {
  if (nameKind(name) || /\bpin\b/i.test(name.replaceAll('_', ' ')))
    return value.length >= 6 && !isPlaceholder(value) ? 'everywhere' : 'beside its name';
  const parts = value.split(/[\s/:.,@_?=&-]|[^ -~]/);
  if (
    name.startsWith('TILLER_') ||
    (parts.every((part) => PLAIN_PART.test(part) && !looksRandom(part)) && !isHashOrId(value)) ||
    /^[\d-]+$/.test(value)
  )
    return 'nowhere';
  const isIdentifier = isHashOrId(value) && /sha|hash|commit|rev|digest|version|id$/i.test(name);
  return !isIdentifier && (parts.some(looksRandom) || /^[\da-f-]{32,}$/.test(value) || /^\w*[!#$%^*]\S{7}/.test(value))
    ? 'everywhere'
    : 'beside its name';
}

function readLine(line: string, found: SecretValues): void {
  found.values.push(...credentialsIn(line));
  const [, prefix = '', name = '', rest] = /^[\w+/]{16,}={0,2}$/.test(line) ? [] : (ASSIGNMENT.exec(line) ?? []);
  if (rest === undefined) {
    const password = /\bpassword\s+(\S{6,})/.exec(line)?.[1];
    if (password && !isPlaceholder(password)) found.values.push(password);
    if (unquote(line).length >= 8) found.values.push(unquote(line));
    return;
  }
  const written = rest.replace(/,$/, '');
  const value = unquote(written);
  if (!value || /^[[{]$/.test(value)) return;
  const reach = reachOf(name, value);
  if (reach === 'everywhere') found.values.push(value);
  else if (reach === 'beside its name') found.assignments.push([prefix + written, prefix]);
}

/** Reads `.env`, INI, YAML, JSON, netrc and PEM alike, a line at a time, since a search prints single lines. */
export function secretValues(text: string): SecretValues {
  const found: SecretValues = { values: [], assignments: [] };
  for (const rawLine of text.split('\n')) {
    const line = rawLine.trim().replace(/^#+\s*(?=\w+=)/, '');
    if (line && !/^([#;[]|-----)/.test(line)) readLine(line, found);
  }
  return found;
}

/** The shell's own `PWD` is no password, whatever its name suggests. */
const isWorkingFolder = ([name, value]: [string, string | undefined]): unknown =>
  name === 'PWD' && value?.startsWith('/');

/** The values of the variables that are named as secrets, and the passwords in the URLs of the others. */
export function environmentSecrets(environment: Record<string, string | undefined>): string[] {
  return Object.entries(environment)
    .filter((variable) => !isWorkingFolder(variable))
    .flatMap(([name, value = '']) => {
      if (value.includes('://')) return value.includes('@') ? credentialsIn(value) : [];
      const kind = value.length >= 8 && MAY_BE_SECRET.test(name) && nameKind(name);
      if (!kind || isPlaceholder(value)) return [];
      const isSecret =
        kind === 'password' || kind === 'token' || looksRandom(value) || (/KEY$/.test(name) && /\d/.test(value));
      // A log is masked a line at a time.
      return isSecret ? value.split(/\r?\n/).filter((line) => line.length >= 8 && !line.startsWith('-----')) : [];
    });
}

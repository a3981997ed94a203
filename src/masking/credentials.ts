import type { Span } from './spans.ts';
import { isPlaceholder, looksRandom } from './values.ts';

interface Rule {
  /** A quick first test. It must match every text that `pattern` matches. */
  hint: RegExp;
  /** The secret is the first group that takes part. */
  pattern: RegExp;
  accepts(value: string): boolean;
}

const isLiteral = (value: string): boolean => !isPlaceholder(value) && !/^[$%{<]\W?\w*\W?$/.test(value);
const looksGenerated = (value: string): boolean => isLiteral(value) && (looksRandom(value) || /\d/.test(value));
const ARGUMENT = String.raw`(?:"([^"\n]{3,200})"|'([^'\n]{3,200})'|([^\s"'\x60-][^\s"'\x60]{2,200}))`;

/** Credentials that are known by their place in a URL, a header or a well-known command. */
const RULES: Rule[] = [
  // A password may hold a bare `@`, so the last one before the path ends it.
  {
    hint: /@/,
    pattern: /:\/\/[^\s:/?#"'<>[]{0,128}:(?!\d+[/?#])([^\s/"'<>`]{1,2000})@(?=[\w[$-]|\/)/dg,
    accepts: isLiteral,
  },
  // Or a bare `/`, as base64 does.
  {
    hint: /@/,
    pattern: /:\/\/[\w.%-]{1,128}:(?!\d+\/)([\w+=-]{1,200}\/[\w+/=-]{1,200})@\w/dg,
    accepts: looksGenerated,
  },
  // A token in the place of the user.
  {
    hint: /@/,
    pattern: /:\/\/([\w.%~+=-]{16,2000})(?::[\w-]{0,16})?@/dg,
    accepts: (value) => isLiteral(value) && looksRandom(value),
  },
  {
    hint: /authorization/i,
    pattern: /authorization[\\"'\]]{0,4} ?[:=,] ?[\\"'`]{0,4}[a-z-]{3,12} ([\w+/=.~:|%-]{8,})/dgi,
    accepts: (value) => looksGenerated(value) || (isLiteral(value) && /[a-z]{16}|=$/i.test(value)),
  },
  { hint: /bearer /i, pattern: /\bbearer ([\w+/=.~|%-]{12,})/dgi, accepts: looksGenerated },
  {
    hint: /Basic /,
    pattern: /\bBasic ([A-Za-z\d+/]{12,}={0,2})/dg,
    accepts: (value) => /^[ -~]+:[ -~]*$/.test(Buffer.from(value, 'base64').toString()),
  },
  {
    hint: /curl /,
    pattern: /\s(?:-u ?|--(?:proxy-)?user[ =])["']?[\w.@+-]{0,128}:([^\s"']{3,200})/dg,
    accepts: (value) => isLiteral(value) && !/^\d+$|^\$/.test(value),
  },
  {
    hint: /mysql|mariadb/,
    pattern: new RegExp(String.raw`\b(?:mysql|mariadb)[\w-]{0,8} (?:[^\n|;&]{0,160}? )?-p${ARGUMENT}`, 'dg'),
    accepts: isLiteral,
  },
  {
    hint: /sshpass|redis-cli| login /,
    pattern: new RegExp(
      String.raw`\b(?:(?:sshpass|(?:docker|podman|az) login) (?:[^\n|;&]{0,160}? )??-p ?|redis-cli (?:[^\n|;&]{0,160}? )?-a )${ARGUMENT}`,
      'dg',
    ),
    accepts: isLiteral,
  },
  {
    hint: /identified /i,
    pattern: /(?:'|user \S{1,64}) identified (?:with \w{1,40} )?by '([^'\n]{3,200})'/dgi,
    accepts: isLiteral,
  },
  // A line of `.pgpass`.
  { hint: /:5432:/, pattern: /:5432:[\w*-]{1,64}:[\w*.@-]{1,64}:(\S{4,200})$/dgm, accepts: isLiteral },
];

const COOKIES = /cookie[\\"']{0,4}(?::|,| =) ?[\\"']{0,4}([\w.-]{1,64}=.*)|(?:--cookie|\s-b) ["']?([\w.-]{1,64}=.*)/dgi;
const COOKIE = /(?<![\w.-])([\w.-]{1,64})=([^\s;"'\\]{8,})/dg;

/** The spans of the matches' first group, where `accepts` takes its text. */
export function captured(text: string, pattern: RegExp, accepts: (value: string) => boolean): Span[] {
  const spans: Span[] = [];
  for (const { indices } of text.matchAll(pattern)) {
    const [start, end] = indices?.slice(1).find(Boolean) ?? [0, 0];
    if (accepts(text.slice(start, Math.min(end, start + 400)))) spans.push({ start, end });
  }
  return spans;
}

function cookies(text: string): Span[] {
  return captured(text, COOKIES, () => true).flatMap(({ start, end }) =>
    [...text.slice(start, end).matchAll(COOKIE)].flatMap(({ 0: pair, 1: name = '', 2: value = '', index }) =>
      /^(?:expires|max-age|domain|path|samesite)$/i.test(name) || !looksGenerated(value.slice(0, 400))
        ? []
        : { start: start + index + name.length + 1, end: start + index + pair.length },
    ),
  );
}

export function credentials(text: string): Span[] {
  const placed = RULES.flatMap(({ hint, pattern, accepts }) =>
    hint.test(text) ? captured(text, pattern, accepts) : [],
  );
  return /cookie|curl /i.test(text) ? placed.concat(cookies(text)) : placed;
}

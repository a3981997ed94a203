import { nameWords } from './values.ts';

/**
 * What a name says of its value. A `password` may be any text, a `token` is never just words, and a `hint` counts only
 * if the value looks random. So does a `key`, unless the value is a hash, as in a cache.
 */
export type NameKind = 'password' | 'token' | 'hint' | 'key';

// These are strings, which the build escapes: one Chinese character in a regex would double the bundle in memory.
const CHINESE_PASSWORD = '密码|密碼|口令';
const CHINESE_TOKEN = '密钥|秘钥|密鑰|金鑰|私钥|令牌|凭证|凭据|授权码';

/** A pattern that every secret name holds, in any case. */
export const NAME_HINT = `pass|pwd|secret|token|key|credential|auth|session|salt|[_.-](?:pat|pw|sk|psk)(?![a-z])|[?&-]sig|${CHINESE_PASSWORD}|${CHINESE_TOKEN}`;

const QUALIFIED_KEY =
  '(?:api|app|access|account|auth|admin|client|consumer|deploy|encryption|license|master|private|service|shared|signing|subscription) ?key';
/** Each is matched against the name's words, in lower case and with spaces between. */
const KINDS: [NameKind, RegExp][] = [
  [
    'password',
    new RegExp(
      `(?:pass ?(?:word|wd|phrase|code)|secret(?: ?key)?|\\b(?:pwd|pw|psk)|(?: |require|store|key|ssh|db)pass|${CHINESE_PASSWORD})(?![a-z])`,
    ),
  ],
  ['token', new RegExp(`(?:token|credentials?|${QUALIFIED_KEY}|\\bpass|${CHINESE_TOKEN})(?![a-z])`)],
  [
    'hint',
    /\b(?:auth|authorization|salt|sig|signature|sk|pat|secrets|tokens|passwords|api ?keys|j?session ?id)\b|\bsession$/,
  ],
  ['key', /\bkey\b/],
];
/** A name that ends so tells something about a secret, and does not hold it. */
const ABOUT =
  / (?:file|path|dir|url|uri|endpoint|host|name|id|arn|ref|type|field|label|header|prefix|length|size|count|ttl|timeout|at|version|hash|digest|fingerprint|algorithm|method|pattern|regex|re|chars|env|var|user|username|error|message)$/;
const NOT_SECRET =
  /\b(?:public|pub|publishable|next|page|pagination|continuation|idempotency|request|cache|primary|foreign|sort|partition|host) ?(?:key|token)|^existing secret$/;

export function nameKind(name: string): NameKind | undefined {
  const words = /^[ -~]*$/.test(name)
    ? nameWords(name)
        .join(' ')
        .toLowerCase()
        .replace(/(?: \d+)+$/, '')
    : name;
  if (NOT_SECRET.test(words)) return undefined;
  const [kind, pattern] = KINDS.find(([, each]) => each.test(words)) ?? [];
  const match = pattern?.exec(words);
  if (!match) return undefined;
  const rest = words.slice(match.index + match[0].length);
  if (ABOUT.test(rest)) return undefined;
  // `STRIPE_KEY` is an environment variable, and not the key of a map.
  if (kind === 'key') return /^[A-Z\d_]+_KEY/.test(name) ? 'hint' : 'key';
  if (!rest) return kind;
  // `PASSWORD_PROD` holds a password, and `password_reset` does not: the value must tell.
  return kind === 'password' ? 'token' : 'hint';
}

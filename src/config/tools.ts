import { dirname } from 'node:path';
import { UsageError } from '../system/errors.ts';
import { readIfPresent } from '../system/files.ts';
import { followLinks } from '../system/links.ts';
import { isInside, resolvePath } from '../system/paths.ts';
import { isRecord } from '../system/record.ts';
import type { ParsedFile } from './file.ts';
import type { Layer } from './layers.ts';
import type { RestrictedLayer } from './trust.ts';

type Entries = Record<string, unknown>;
type Lookup = (name: string) => string | undefined;

/** `${NAME}` or `${NAME:-fallback}`. */
export const REFERENCE = /\$\{(\w+)(?::-([^}]*))?\}/g;
/** Where a search service's key is, unless its entry names another variable. */
export const SEARCH_KEYS = { brave: 'BRAVE_API_KEY', tavily: 'TAVILY_API_KEY' };

const SERVER_FIELDS = ['type', 'command', 'args', 'env', 'cwd', 'url', 'headers'];
const SECRET_NAME = /(key|token|secret|password|passwd|credentials?|authorization|cookie)$/i;
const URL_PASSWORD = /(?<=:\/\/[\w.%-]{0,64}:)[\w.%+=~!-]+(?=@)/g;
/** A value of this shape can't be code, so hiding it when trust is asked conceals nothing that would run. */
const TOKEN_SHAPE = /^((Bearer|Basic|Token) )?[\w.+/=~-]+$/;
const SYSTEM_VARIABLE = /^(HOME|PWD|PATH|USER|LOGNAME|SHELL|LANG|TMPDIR|XDG_\w+|(HTTPS?|NO)_PROXY)$/i;
/** A path, a word, a number or a bare address: masking one would garble harmless text. */
const ORDINARY = /^([~.]*\/[\w./ -]*|[a-z-]{1,16}\d?|[\d.]{1,15}|https?:\/\/[\w.:-]+\/?)$/;

/** Each text in a value, with the keys that lead to it. */
function texts(value: unknown, route: string[] = []): { route: string[]; text: string }[] {
  if (typeof value === 'string') return [{ route, text: value }];
  // A YAML alias can make a value hold itself.
  if (typeof value !== 'object' || !value || route.length > 8) return [];
  return Object.entries(value).flatMap(([key, inner]) => texts(inner, [...route, key]));
}

/** A header or a variable whose secret is written out in the file. */
function literalSecrets(entry: unknown): ReturnType<typeof texts> {
  return texts(entry).filter(
    ({ route, text }) =>
      /^(headers|env)$/.test(route.at(-2) ?? '') && SECRET_NAME.test(route.at(-1) ?? '') && !text.includes('${'),
  );
}

/** A file's `tools`. Parsing drops a key with no value, which here means a kind with no options: `web: { fetch: }`. */
export function toolEntries({ settings, document, locate }: ParsedFile): Entries {
  const written = Object.entries(document.toJS({ maxAliasCount: -1 }).tools as Entries);
  const entries = written.map(([name, given]): [string, unknown] => {
    const bare = isRecord(given) ? Object.keys(given).filter((key) => given[key] === null) : [];
    const entry = settings.tools?.[name] ?? {};
    const [literal] = literalSecrets(entry).filter(({ route }) => route.at(-2) === 'headers');
    if (literal) {
      throw new UsageError(
        `${locate(['tools', name, ...literal.route])}: \`${literal.route.at(-1)}\` holds a literal key, which a settings file must not.`,
        'Move the key to an environment variable or .env, and write ${ITS_NAME} here.',
      );
    }
    return [name, bare.length ? { ...Object.fromEntries(bare.map((key) => [key, {}])), ...entry } : entry];
  });
  return Object.fromEntries(entries);
}

function parseServers(path: string, text: string): Entries {
  try {
    const { mcpServers = {} } = JSON.parse(text.trim() || '{}');
    if (isRecord(mcpServers) && Object.values(mcpServers).every(isRecord)) return mcpServers;
  } catch {
    // The parser's message quotes the file, which may hold a key.
  }
  throw new UsageError(`${path} is not valid.`, 'It must be JSON, like {"mcpServers": {"name": {"command": "…"}}}.');
}

/** The servers in a `.mcp.json`, as tools. Other programs share the file, so their own fields are passed over. */
export function serversLayer(origin: string): Layer {
  const servers = Object.entries(parseServers(origin, readIfPresent(origin) ?? '')) as [string, Entries][];
  const known = (server: Entries): Entries =>
    Object.fromEntries(Object.entries(server).filter(([field]) => SERVER_FIELDS.includes(field)));
  const enabled = servers.filter(([, server]) => server.disabled !== true);
  return {
    origin,
    global: {},
    tools: Object.fromEntries(enabled.map(([name, server]) => [name, { mcp: known(server) }])),
  };
}

interface Use {
  variable: string;
  /** Whether it only proves who is calling, and so can't change what runs or where data goes. */
  credential: boolean;
}

function variablesOf(entry: unknown): Use[] {
  return texts(entry).flatMap(({ route, text }): Use[] => {
    const [parent, key = ''] = [route.at(-2), route.at(-1)];
    const credential = parent === 'headers' || SECRET_NAME.test(key.replace(/_env$/, ''));
    if (key.endsWith('_env')) return [{ variable: text, credential }];
    if (parent === 'env' && /^\d+$/.test(key)) return [{ variable: text, credential: SECRET_NAME.test(text) }];
    if (Object.hasOwn(SEARCH_KEYS, text)) return [{ variable: SEARCH_KEYS[text as 'brave'], credential: true }];
    return [...text.matchAll(REFERENCE)].map(([, variable = '']) => ({ variable, credential }));
  });
}

/** A secret, and those parts of it that may turn up alone. */
function withParts(secret: string): string[] {
  const password = /:\/\/[^/:@]*:(.+)@|[?&;\s]password=([^&;\s]+)/i.exec(secret)?.slice(1).find(Boolean) ?? '';
  const decoded = process.getBuiltinModule('node:querystring').unescape(password);
  return [
    secret,
    secret.replace(/^(Bearer|Basic|Token) +/i, ''),
    encodeURIComponent(secret.toWellFormed()),
    password,
    decoded,
  ].filter(Boolean);
}

/** The variables that hold the tools' secrets, and the secrets, longest first. */
export function toolKeys(entries: unknown[], lookup: Lookup): { variables: string[]; values: string[] } {
  const isSecret = ({ variable, credential }: Use): boolean =>
    !SYSTEM_VARIABLE.test(variable) &&
    (credential || SECRET_NAME.test(variable) || !ORDINARY.test(lookup(variable) ?? ''));
  const variables = entries
    .flatMap(variablesOf)
    .filter(isSecret)
    .map(({ variable }) => variable);
  const secrets = [
    ...variables.flatMap((variable) => lookup(variable) ?? []),
    ...entries.flatMap(literalSecrets).map(({ text }) => text),
    ...texts(entries).flatMap(({ text }) => [...text.matchAll(URL_PASSWORD)].map(([password]) => password)),
  ];
  return { variables, values: [...new Set(secrets.flatMap(withParts))].sort((a, b) => b.length - a.length) };
}

function readsOnlyInside(folder: string, entry: unknown): boolean {
  if (!isRecord(entry) || Object.keys(entry).join() !== 'knowledge') return false;
  const staysInside = (path: string): boolean =>
    !/\.\.|[${]/.test(path) && isInside(followLinks(folder), followLinks(resolvePath(folder, path)));
  return texts(entry).every(({ text }) => staysInside(text));
}

/** Shown in place of a secret when trust is asked. It has a hash, so that a changed secret needs trust again. */
function hidden(secret: string): string {
  const hash = process.getBuiltinModule('node:crypto').createHash('sha256').update(secret);
  return `[hidden ${hash.digest('hex').slice(0, 16)}]`;
}

function shownEntry(entry: unknown): string {
  const literals = literalSecrets(entry).filter(({ text }) => TOKEN_SHAPE.test(text));
  const isLiteral = (key: string, value: unknown): boolean =>
    literals.some(({ route, text }) => route.at(-1) === key && text === value);
  const json = JSON.stringify(entry, (key, value) => (isLiteral(key, value) ? hidden(value) : value));
  // The display hides all between `://host:` and a later `@` as a password. Escaping keeps a command there visible.
  return json.replace(URL_PASSWORD, hidden).replace(/:\/\/(?=[^/:@]*:[^/]*@)/g, ':\\/\\/');
}

function shownVariable(value: string): string {
  const host = URL.parse(value)?.host;
  return ORDINARY.test(value) ? value : `${hidden(value)}${host ? ` at ${host}` : ''}`;
}

export const entriesOf = (layers: Layer[]): unknown[] => layers.flatMap(({ tools }) => Object.values(tools ?? {}));

/**
 * Takes out of one of a folder's layers its tools, and those of its variables that would decide what a tool of any of
 * the `layers` runs or reaches.
 */
export function restrictTools({ claims, safe }: RestrictedLayer, layers: Layer[]): RestrictedLayer {
  const { origin } = safe;
  const tools = { ...safe.tools };
  const variables = safe.variables && { ...safe.variables };
  const more: RestrictedLayer['claims'] = [];
  for (const [name, entry] of Object.entries(tools)) {
    if (readsOnlyInside(dirname(origin), entry)) continue;
    more.push({ origin, name: `tools.${name}`, value: shownEntry(entry) });
    delete tools[name];
  }
  for (const { variable: name, credential } of entriesOf(layers).flatMap(variablesOf)) {
    if (credential || !variables?.[name]) continue;
    more.push({ origin, name, value: shownVariable(variables[name]) });
    delete variables[name];
  }
  return { claims: [...claims, ...more], safe: { ...safe, tools, variables } };
}

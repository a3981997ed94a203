import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import type { core } from 'zod/mini';
import { errorMessage, UsageError } from '../system/errors.ts';
import { count } from '../system/text.ts';
import { inTillersForm } from './other-forms.ts';
import { fileSchema, SETTING_NAMES, type SettingsFile } from './schema.ts';

const KEY_SHAPE = /^(sk-|gsk_|xai-|AIza|hf_|ghp_|github_pat_)[\w-]{4,}/;

/** Counts an alias by what it expands to, so a file that multiplies itself is refused before it is expanded. */
const MAX_ALIASES = 2000;
/** The parser takes over a kilobyte of memory for each. */
const MAX_VALUES = 250_000;

const PASTING_FAULTS: [sign: RegExp, hint: string][] = [
  [/^```/m, 'Remove the lines that begin with ```.'],
  [/(^|:) *\u00a0/m, 'It has no-break spaces, as text from a web page does. Type plain ones in their place.'],
];

/** The keys and indexes that lead to a value. */
export type FieldPath = PropertyKey[];

export interface ParsedFile {
  settings: SettingsFile;
  document: Document;
  /** `file:line:column`. */
  locate(route: FieldPath, part?: 'key' | 'value'): string;
}

type Locate = (offset: number | undefined) => string;

/** No message here quotes a value or a line of the file, for either may hold a key. */
function refuseLiteralKeys(document: Document, at: Locate): void {
  visit(document, {
    Pair(_, { key, value }) {
      if (!isScalar(key) || !isScalar(value) || typeof value.value !== 'string') return;
      const name = String(key.value);
      const shaped = /(key|token|secret)(_env)?$/i.test(name) && KEY_SHAPE.test(value.value);
      const namesVariable = /^\$\{\w+(:-)?\}$/.test(value.value);
      if (namesVariable || (!shaped && !/^api[_-]?key$/i.test(name))) return;
      throw new UsageError(
        `${at(key.range?.[0])}: \`${name}\` holds a literal key, which a settings file must not.`,
        'Move the key to an environment variable or .env, and name the variable in `api_key_env`.',
      );
    },
  });
}

/** The parser's own check takes time with the square of a map's size. */
function refuseRepeatedKeys(document: Document, at: Locate): void {
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map((item) => item.key).filter(isScalar)) {
        if (seen.has(key.value))
          throw new UsageError(`${at(key.range?.[0])}: not valid YAML: this name is used twice.`);
        seen.add(key.value);
      }
    },
  });
}

/** The offset of a value, or of its key. Inside an alias, or where it is missing, that of the nearest parent. */
function offsetOf(document: Document, route: FieldPath, part: 'key' | 'value'): number | undefined {
  const parent = document.getIn(route.slice(0, -1), true);
  const pair = isMap(parent) ? parent.items.find(({ key }) => String(key) === String(route.at(-1))) : undefined;
  const node = pair ? pair[part] : document.getIn(route, true);
  if (isNode(node)) return node.range?.[0];
  return route.length ? offsetOf(document, route.slice(0, -1), 'value') : 0;
}

/** A fault that a schema found at or below `base`, as a line that says where it is. */
export function describeIssue(issue: core.$ZodIssue, locate: ParsedFile['locate'], base: FieldPath = []): string {
  const route = [...base, ...issue.path];
  if (issue.code !== 'unrecognized_keys') {
    return `${locate(route)}: ${route.length ? `\`${route.join('.')}\`` : 'the file'} ${issue.message}.`;
  }
  const unknown = (name: string): string =>
    `${locate([...route, name], 'key')}: unknown setting \`${KEY_SHAPE.test(name) ? '…' : [...route, name].join('.')}\`.`;
  return issue.keys.map(unknown).join('\n');
}

function hintFor(issue: core.$ZodIssue): string | undefined {
  if (issue.code !== 'unrecognized_keys') return undefined;
  const name = issue.keys[0]?.toLowerCase().replace(/[_-]/g, '');
  const meant = SETTING_NAMES.find((known) => known.replaceAll('_', '') === name);
  return meant ? `Write it as \`${meant}\`, under \`global:\`.` : 'The settings are listed in docs/settings.md.';
}

/** Parses and validates a settings file. The document keeps the comments, for saving. */
export function parseSettings(path: string, text: string): ParsedFile {
  if (text.includes('\0')) throw new UsageError(`${path} is not UTF-8 text.`, 'Save it as UTF-8.');
  if (text.split(/[\n\r,]+/, MAX_VALUES + 1).length > MAX_VALUES)
    throw new UsageError(`${path} has more than ${count(MAX_VALUES, 'line')} and list items, the limit for settings.`);
  const lineCounter = new LineCounter();
  const at: Locate = (offset) => {
    const { line, col } = lineCounter.linePos(offset ?? 0);
    return `${path}:${line}:${col}`;
  };
  const document = parseDocument(text.replace(/\r(?!\n)/g, '\n'), {
    lineCounter,
    prettyErrors: false,
    merge: true,
    uniqueKeys: false,
  });
  const [error] = document.errors;
  if (error) {
    const hint = PASTING_FAULTS.find(([sign]) => sign.test(text))?.[1];
    throw new UsageError(`${at(error.pos[0])}: not valid YAML: ${error.message.replace(/: .*/s, '')}.`, hint);
  }
  refuseRepeatedKeys(document, at);
  refuseLiteralKeys(document, at);

  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: MAX_ALIASES, reviver: (_, value) => value ?? undefined }) ?? {};
  } catch (cause) {
    throw new UsageError(`${path}: not valid YAML: ${errorMessage(cause).replace(/: .*/s, '')}.`);
  }
  const result = fileSchema.safeParse(data);
  const locate: ParsedFile['locate'] = (route, part = 'value') => at(offsetOf(document, route, part));
  if (result.success) return { settings: result.data, document, locate };
  const issue = result.error.issues[0] as core.$ZodIssue;
  throw new UsageError(describeIssue(issue, locate), inTillersForm(data) ?? hintFor(issue));
}

import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import type { core } from 'zod/mini';
import { errorMessage, UsageError } from '../system/errors.ts';
import { fileSchema, SETTING_NAMES, type SettingsFile } from './schema.ts';

const MAX_CHARACTERS = 5_000_000;
const KEY_SHAPE = /^(sk-|gsk_|xai-|AIza|hf_|ghp_|github_pat_)[\w-]{4,}/;

type Locate = (offset: number | undefined) => string;

/** No message here quotes a value or a line of the file, for either may hold a key. */
function refuseLiteralKeys(document: Document, at: Locate): void {
  visit(document, {
    Pair(_, { key, value }) {
      if (!isScalar(key) || !isScalar(value) || typeof value.value !== 'string') return;
      const name = String(key.value);
      const shaped = /(key|token|secret)(_env)?$/i.test(name) && KEY_SHAPE.test(value.value);
      if (!shaped && !/^api[_-]?key$/i.test(name)) return;
      throw new UsageError(
        `${at(key.range?.[0])}: \`${name}\` holds a literal key, which a settings file must not.`,
        'Move the key to an environment variable or .env, and name the variable in `api_key_env`.',
      );
    },
  });
}

function describeIssue(issue: core.$ZodIssue, document: Document, at: Locate): UsageError {
  const node = document.getIn(issue.path, true);
  if (issue.code !== 'unrecognized_keys') {
    const name = issue.path.length ? `\`${issue.path.join('.')}\`` : 'the file';
    return new UsageError(`${at(isNode(node) ? node.range?.[0] : 0)}: ${name} ${issue.message}.`);
  }
  const [name = ''] = issue.keys;
  const key = isMap(node) ? node.items.find((pair) => String(pair.key) === name)?.key : undefined;
  const meant = SETTING_NAMES.find((known) => known.replaceAll('_', '') === name.toLowerCase().replace(/[_-]/g, ''));
  return new UsageError(
    `${at(isNode(key) ? key.range?.[0] : 0)}: unknown setting \`${KEY_SHAPE.test(name) ? '…' : [...issue.path, name].join('.')}\`.`,
    meant ? `Write it as \`${meant}\`, under \`global:\`.` : 'The settings are listed in docs/settings.md.',
  );
}

/** Parses and validates a settings file. The document keeps the comments, for saving. */
export function parseSettings(path: string, text: string): { settings: SettingsFile; document: Document } {
  if (text.length > MAX_CHARACTERS) throw new UsageError(`${path} is larger than 5 MB, the limit for settings.`);
  if (text.includes('\0')) throw new UsageError(`${path} is not UTF-8 text.`, 'Save it as UTF-8.');
  const lineCounter = new LineCounter();
  const at: Locate = (offset) => {
    const { line, col } = lineCounter.linePos(offset ?? 0);
    return `${path}:${line}:${col}`;
  };
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const [error] = document.errors;
  if (error) throw new UsageError(`${at(error.pos[0])}: not valid YAML: ${error.message.replace(/: .*/s, '')}.`);
  refuseLiteralKeys(document, at);

  let data: unknown;
  try {
    data = document.toJS({ reviver: (_, value) => value ?? undefined }) ?? {};
  } catch (cause) {
    throw new UsageError(`${path}: not valid YAML: ${errorMessage(cause).replace(/: .*/s, '')}.`);
  }
  const result = fileSchema.safeParse(data);
  if (result.success) return { settings: result.data, document };
  throw describeIssue(result.error.issues[0] as core.$ZodIssue, document, at);
}

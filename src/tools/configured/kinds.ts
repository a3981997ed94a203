import { UsageError } from '../../system/errors.ts';
import type { OpenKind, ToolSetup, ToolSource } from './source.ts';

const KINDS = {
  mcp: () => import('../mcp/index.ts'),
  fetch: () => import('../web/fetch.ts'),
  search: () => import('../web/search.ts'),
  http: () => import('../web/http.ts'),
  sql: () => import('../sql/index.ts'),
  knowledge: () => import('../knowledge/index.ts'),
} satisfies Record<string, () => Promise<{ default: OpenKind }>>;

type Kind = keyof typeof KINDS;

const isKind = (word: unknown): word is Kind => typeof word === 'string' && Object.hasOwn(KINDS, word);

/** Reads `web: { fetch: … }`, `web: fetch`, and a tool named for its kind: `search: brave`. */
function kindAndConfig(name: string, entry: unknown): [Kind, unknown] {
  if (isKind(entry)) return [entry, {}];
  const [[key, config] = [], ...others] = Object.entries(entry ?? {});
  if (isKind(key) && !others.length) return [key, config];
  if (isKind(name)) return [name, entry];
  throw new UsageError(`\`tools.${name}\` must have one key, which is its kind: ${Object.keys(KINDS).join(', ')}.`);
}

/** `entry` is what the settings hold under the tool's name, such as `{ sql: { … } }`. */
export function configuredTool(entry: unknown, setup: Omit<ToolSetup, 'config'>): ToolSource {
  const [kind, config] = kindAndConfig(setup.name, entry);
  let opened: Promise<ReturnType<OpenKind>> | undefined;
  let list: ReturnType<OpenKind> | undefined;
  return {
    name: setup.name,
    kind,
    state: () => list?.state?.(),
    async tools(signal) {
      opened ??= KINDS[kind]().then((module) => module.default({ ...setup, config: config === true ? {} : config }));
      list = await opened;
      return list(signal);
    },
  };
}

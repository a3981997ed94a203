import type { ChangeSize } from '../../drafts/store.ts';
import { memoized } from '../../system/memoized.ts';
import type { Hash, Receipt, Receipts } from '../schedule/types.ts';
import { type Item, perRun, type RunContext, type Store } from './run-context.ts';

export interface StoredAnswer {
  /** The role, or for a command the step. */
  by: string;
  text: Hash;
  /** The JSON that a role's answer was accepted for. */
  data?: unknown;
}

/** A role's draft. `passed` is null if the step has no `check`. */
export interface StoredDraft extends Pick<ChangeSize, 'files' | 'added' | 'removed'> {
  id: number;
  role: string;
  passed: boolean | null;
  /** The check's own files that it altered. */
  check_files: string[];
  diff: Hash;
}

/** What one job gave. */
export interface JobResult {
  text: Hash;
  answers: StoredAnswer[];
  data?: unknown;
  drafts?: StoredDraft[];
  /** By path from the pipeline's folder: the hash of what the file holds. */
  files: Record<string, Hash>;
}

/** What a fan-out gave, in the order of its list. */
export interface FanOutResult {
  list: Hash;
  items: (Hash | null)[];
  /** Why an item is not `ok`, by its index. */
  errors?: Record<number, Hash>;
  files: JobResult['files'];
}

export type Result = JobResult | FanOutResult;

export const putJson = (store: Store, value: object): Promise<Hash> => store.put(JSON.stringify(value));
const getJson = async <T>(store: Store, hash: Hash): Promise<T> => JSON.parse(await store.get(hash));

export type StoreContext = Pick<RunContext, 'store'>;

const lists = perRun((_: StoreContext) => new Map<Hash, Promise<Item[]>>());
export const itemsOf = (ctx: StoreContext, list: Hash): Promise<Item[]> =>
  memoized(lists(ctx), list, () => getJson(ctx.store, list));

/** Stores a fan-out's items, and keeps them, so that a long list is not held twice by reading it back. */
export async function putItems(ctx: StoreContext, items: Item[]): Promise<Hash> {
  const list = await putJson(ctx.store, items);
  lists(ctx).set(list, Promise.resolve(items));
  return list;
}

export const sections = (parts: [heading: string, text: string][]): string =>
  parts.map(([heading, text]) => `## ${heading}\n\n${text.trimEnd()}\n`).join('\n');

/** An item beside its answer: the data, else the text, else null. */
export interface ItemOutcome {
  item: unknown;
  answer: unknown;
  error: string | null;
}

/** A result with its content. */
export interface Loaded {
  text: string;
  data: unknown;
  files: string[];
  answers: { by: string; text: string; data?: unknown }[];
  drafts: StoredDraft[];
  /** Set for a fan-out. */
  items?: ItemOutcome[];
  /** Some items were left out, for their size. */
  partial?: boolean;
}

/** However short its answer is, a loaded item takes about as much memory as this much text. */
const LEAST_ITEM_CHARACTERS = 800;

type Part = [label: string, loaded: Loaded];

function answersIn(parts: Part[]): Loaded['answers'] {
  const byAuthor = new Map<string, { texts: [string, string][]; values: unknown[] }>();
  for (const [label, { answers }] of parts) {
    for (const { by, text, data } of answers) {
      const { texts, values } = memoized(byAuthor, by, () => ({ texts: [], values: [] }));
      texts.push([label, text]);
      if (data !== undefined) values.push(data);
    }
  }
  return [...byAuthor].map(([by, { texts, values }]) => ({
    by,
    text: sections(texts),
    data: values.length ? values : undefined,
  }));
}

/** Each item of a fan-out in turn, so that a caller need not keep all that was loaded. */
export async function* eachOutcome(
  ctx: StoreContext,
  { list, items, errors = {} }: FanOutResult,
  most = Infinity,
): AsyncGenerator<{ outcome: ItemOutcome; label: string; loaded?: Loaded }> {
  const listed = await itemsOf(ctx, list);
  for (const [index, hash] of items.entries()) {
    const { value: item, label = '' } = listed[index] ?? {};
    const loaded = hash ? await load(ctx, hash, most) : undefined;
    const error = errors[index] ? await ctx.store.get(errors[index]) : null;
    yield { outcome: { item, answer: loaded ? (loaded.data ?? loaded.text.trim()) : null, error }, label, loaded };
  }
}

async function loadGathered(ctx: StoreContext, result: FanOutResult, most: number): Promise<Loaded> {
  const { items, files } = result;
  const outcomes: ItemOutcome[] = [];
  const parts: Part[] = [];
  const data: unknown[] = [];
  let characters = 0;
  for await (const { outcome, label, loaded } of eachOutcome(ctx, result, most)) {
    if (loaded) parts.push([label, loaded]);
    outcomes.push(outcome);
    data.push(loaded ? (loaded.data ?? loaded.text) : null);
    characters += Math.max(loaded?.text.length ?? 0, LEAST_ITEM_CHARACTERS);
    if (characters > most) break;
  }
  let text: string | undefined;
  // `text` and `answers` each copy every answer, so they are built only on demand.
  return {
    get text() {
      text ??= sections(parts.map(([label, part]) => [label, part.text]));
      return text;
    },
    get answers() {
      return answersIn(parts);
    },
    data,
    drafts: parts.flatMap(([, part]) => part.drafts),
    items: outcomes,
    files: [...new Set([...Object.keys(files), ...parts.flatMap(([, part]) => part.files)])],
    partial: data.length < items.length || parts.some(([, part]) => part.partial),
  };
}

/** Reads a result. For a fan-out it stops after the item that takes it past `most` characters. */
export async function load(ctx: StoreContext, hash: Hash, most = Infinity): Promise<Loaded> {
  const { store } = ctx;
  const result = await getJson<Result>(store, hash);
  if ('list' in result) return loadGathered(ctx, result, most);
  const text = await store.get(result.text);
  const answers = result.answers.map(async (answer) => ({
    by: answer.by,
    data: answer.data ?? (answer.text === result.text ? result.data : undefined),
    text: answer.text === result.text ? text : await store.get(answer.text),
  }));
  const { data = null, drafts = [] } = result;
  return { text, data, drafts, files: Object.keys(result.files), answers: await Promise.all(answers) };
}

/** Every item of a fan-out reads the same few results, so the latest are kept. */
const MAX_KEPT = 64;
const kept = perRun((_: StoreContext) => new Map<Hash, Promise<Loaded>>());

export function loadShared(ctx: StoreContext, hash: Hash): Promise<Loaded> {
  if (kept(ctx).size > MAX_KEPT) kept(ctx).clear();
  return memoized(kept(ctx), hash, () => load(ctx, hash));
}

const GIST_CHARACTERS = 8_000_000;

/** Enough of a result to sum it up. A fan-out's answers together may be more than memory holds. */
export async function loadStart(ctx: StoreContext, hash: Hash): Promise<Loaded> {
  const loaded = await load(ctx, hash, GIST_CHARACTERS);
  if (!loaded.partial && kept(ctx).size <= MAX_KEPT) kept(ctx).set(hash, Promise.resolve(loaded));
  return loaded;
}

async function visible(ctx: RunContext, { ok, result }: Receipt): Promise<object> {
  if (!result) return { ok, text: '', data: null, files: [], items: [], drafts: [] };
  const loaded = await loadShared(ctx, result);
  const { data, files, items = [] } = loaded;
  const drafts = await Promise.all(
    loaded.drafts.map(async (draft) => ({ ...draft, diff: await ctx.store.get(draft.diff) })),
  );
  return {
    get text() {
      return loaded.text.trimEnd();
    },
    ...{ ok, data, files, items, drafts },
  };
}

/** The named steps as a template sees them. */
export async function bindSteps(ctx: RunContext, names: string[], receipts: Receipts): Promise<object> {
  const bound: Record<string, object> = {};
  for (const name of names) if (receipts[name]) bound[name] = await visible(ctx, receipts[name]);
  return bound;
}

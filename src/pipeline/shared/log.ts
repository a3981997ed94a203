// An append-only log that gives a run's processes one order of events, with no server. It is stored as numbered pages.
// Only one process can create the next page; the others read that page, and try the following number.
import { randomUUID } from 'node:crypto';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { TillerError } from '../../system/errors.ts';
import { memoized } from '../../system/memoized.ts';
import type { RunStore } from './run-store.ts';

const MAX_READ_AHEAD = 32;
const MAX_PACKS_KEPT = 32;

interface Page<Entry> {
  by: string;
  entries: Entry[];
  /** Large texts are stored apart from the page, so that only the processes that need them read them. */
  pack?: { name: string; keys: string[] };
}

export interface LogReader<Entry> {
  /** Called for every entry, in order. What it returns is the result of `post` in the process that posted it. */
  apply(entry: Entry, by: string): unknown;
  /** Called when every entry so far has been applied. */
  caughtUp?(): Promise<void>;
  /** True once the client may delete the store. Later entries are only applied here, so that no page is left behind. */
  isClosed?(): boolean;
}

export interface SharedLog<Entry> {
  /** The author's name on this process's pages. */
  self: string;
  post<Answer = void>(entry: Entry): Promise<Answer>;
  /** Posts without waiting. If that fails, every later call fails too, so the error is not lost. */
  enqueue(entry: Entry): void;
  /** Writes what is waiting, and reads what others wrote. */
  sync(): Promise<void>;
  /** The text goes out with the next page. */
  attach(key: string, text: string): void;
  attachment(key: string): Promise<string | undefined>;
  /** The key of each attachment, with who made it. */
  attachments: ReadonlyMap<string, { by: string }>;
  /** The names of its pages and packs in the store. */
  names(): string[];
}

/** The pages from `first` on. The more there are, the more are read at once. */
async function* pagesFrom(runStore: RunStore, first: number): AsyncGenerator<string> {
  for (let next = first, ahead = 1; ; next += ahead, ahead = Math.min(ahead * 2, MAX_READ_AHEAD)) {
    const texts = await Promise.all(Array.from({ length: ahead }, (_, at) => runStore.read(`page-${next + at}`)));
    for (const text of texts) {
      if (text === undefined) return;
      yield text;
    }
    if (ahead === MAX_READ_AHEAD) await yieldToEventLoop();
  }
}

export function openLog<Entry>(
  runStore: RunStore,
  reader: LogReader<Entry>,
  self: string = randomUUID(),
): SharedLog<Entry> {
  const attachments = new Map<string, { by: string; pack: string }>();
  const unsent = new Map<string, string>();
  const packs = new Map<string, Promise<Record<string, string>>>();
  let length = 0;
  let waiting: Entry[] = [];
  let latest: Promise<unknown[]> = Promise.resolve([]);
  let gathering = false;

  function apply(text: string): unknown[] {
    const { by, entries, pack }: Page<Entry> = JSON.parse(text);
    length++;
    if (pack) for (const key of pack.keys) if (!attachments.has(key)) attachments.set(key, { by, pack: pack.name });
    return entries.map((entry) => reader.apply(entry, by));
  }

  /** A write may have succeeded though its reply was lost. If the page `own` turns up, its answers are returned. */
  async function readNewPages(own?: string): Promise<unknown[] | undefined> {
    let answers: unknown[] | undefined;
    for await (const text of pagesFrom(runStore, length)) {
      const given = apply(text);
      if (text === own) answers = given;
    }
    return answers;
  }

  async function writePack(): Promise<Page<Entry>['pack']> {
    const pack = { name: `pack-${randomUUID()}`, keys: [...unsent.keys()] };
    await runStore.create(pack.name, JSON.stringify(Object.fromEntries(unsent)));
    return pack;
  }

  async function write(entries: Entry[]): Promise<unknown[]> {
    const pack = unsent.size && !reader.isClosed?.() ? await writePack() : undefined;
    const text = JSON.stringify({ by: self, entries, pack } satisfies Page<Entry>);
    let answers: unknown[] | undefined;
    while (!answers) {
      await yieldToEventLoop();
      if (reader.isClosed?.()) return entries.map((entry) => reader.apply(entry, self));
      answers = (await runStore.create(`page-${length}`, text)) ? apply(text) : await readNewPages(text);
    }
    for (const key of pack?.keys ?? []) unsent.delete(key);
    return answers;
  }

  function nextSync(): Promise<unknown[]> {
    if (gathering) return latest;
    gathering = true;
    latest = latest.then(async () => {
      await yieldToEventLoop();
      const entries = waiting;
      waiting = [];
      gathering = false;
      const answers = await (entries.length || unsent.size ? write(entries) : readNewPages());
      await reader.caughtUp?.();
      return answers ?? [];
    });
    latest.catch(() => {});
    return latest;
  }

  async function readPack(name: string): Promise<Record<string, string>> {
    const text = await runStore.read(name);
    if (text === undefined) throw new TillerError(`${name} is missing from the run's shared store.`);
    return JSON.parse(text);
  }

  return {
    self,
    attachments,
    async post<Answer>(entry: Entry) {
      const index = waiting.push(entry) - 1;
      return (await nextSync())[index] as Answer;
    },
    enqueue(entry) {
      waiting.push(entry);
      void nextSync();
    },
    sync: async () => void (await nextSync()),
    attach(key, text) {
      if (!attachments.has(key)) unsent.set(key, text);
    },
    async attachment(key) {
      const name = attachments.get(key)?.pack;
      if (!name) return unsent.get(key);
      if (packs.size > MAX_PACKS_KEPT) packs.clear();
      return (await memoized(packs, name, () => readPack(name)))[key];
    },
    names: () => [
      ...Array.from({ length }, (_, index) => `page-${index}`),
      ...new Set([...attachments.values()].map(({ pack }) => pack)),
    ],
  };
}

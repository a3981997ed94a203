// One order of events for all the processes of a run, with no server to keep it. The log is numbered pages, and whoever
// creates the next one has the word; the others read it and try the number after. What piles up meanwhile goes in one page.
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
  /** Bulky texts lie beside the log, so that only those who want them read them. */
  pack?: { name: string; keys: string[] };
}

export interface LogReader<Entry> {
  /** Called for every entry, in the log's order. Its answer goes to the one who posted it. */
  apply(entry: Entry, by: string): unknown;
  /** Called when all that there is has been applied. */
  caughtUp(): Promise<void>;
  /** True once the shelf may be cleared at any moment. A page would be left behind, so later entries stay in this process. */
  isClosed?(): boolean;
}

export interface SharedLog<Entry> {
  /** This process's name in it. */
  self: string;
  post<Answer = void>(entry: Entry): Promise<Answer>;
  /** Posts without waiting. After a failure every later call fails, so none is missed. */
  enqueue(entry: Entry): void;
  /** Writes what is waiting, and reads what others wrote. */
  sync(): Promise<void>;
  /** The text goes out with the next page. */
  attach(key: string, text: string): void;
  attachment(key: string): Promise<string | undefined>;
  /** The key of each attachment, with who made it. */
  attachments: ReadonlyMap<string, { by: string }>;
  /** All that it has on the shelf. */
  names(): string[];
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

  /** A write whose reply was lost looks like a rival's, so it gives the answers to `own` if it comes upon that page. */
  async function readNewPages(own?: string): Promise<unknown[] | undefined> {
    let answers: unknown[] | undefined;
    for (let ahead = 1; ; ahead = Math.min(ahead * 2, MAX_READ_AHEAD)) {
      const texts = await Promise.all(Array.from({ length: ahead }, (_, at) => runStore.read(`page-${length + at}`)));
      for (const text of texts) {
        if (text === undefined) return answers;
        const given = apply(text);
        if (text === own) answers = given;
      }
      if (ahead === MAX_READ_AHEAD) await yieldToEventLoop();
    }
  }

  async function write(entries: Entry[]): Promise<unknown[]> {
    const keys = reader.isClosed?.() ? [] : [...unsent.keys()];
    const pack = keys.length ? { name: `pack-${randomUUID()}`, keys } : undefined;
    if (pack) await runStore.create(pack.name, JSON.stringify(Object.fromEntries(unsent)));
    const text = JSON.stringify({ by: self, entries, pack } satisfies Page<Entry>);
    let answers: unknown[] | undefined;
    while (!answers) {
      await yieldToEventLoop();
      if (reader.isClosed?.()) return entries.map((entry) => reader.apply(entry, self));
      answers = (await runStore.create(`page-${length}`, text)) ? apply(text) : await readNewPages(text);
    }
    for (const key of keys) unsent.delete(key);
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
      await reader.caughtUp();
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

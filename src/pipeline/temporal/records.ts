// What workers have finished, as objects in the store. Like a git commit, each record names those that it builds on.
import pLimit from 'p-limit';
import { memoized } from '../../system/memoized.ts';
import type { Hash } from '../schedule/types.ts';
import type { Store } from '../task/run-context.ts';
import { getObject, type ObjectStore, putObject } from './objects.ts';
import type { Entry } from './run-state.ts';

const READS_AT_ONCE = 16;

export interface RunRecord {
  after: Hash[];
  contents: string[];
  entries: Entry[];
}

export interface Records {
  /** What has been added here, and not yet saved. */
  unsaved: Omit<RunRecord, 'after'>;
  save(): Promise<void>;
  /** Takes in the records that it has not seen. False if the store has been cleared. */
  read(): Promise<boolean>;
}

/** Contents and notes go into `store`, and every entry to `apply`. The objects in `skipped` are not read. */
export function openRecords(
  objects: ObjectStore,
  store: Store,
  skipped: Hash[],
  apply: (entry: Entry) => void,
): Records {
  const seen = new Map(skipped.map((name) => [name, Promise.resolve()]));
  const latest = new Set<Hash>();
  const limit = pLimit(READS_AT_ONCE);
  const unsaved: Records['unsaved'] = { contents: [], entries: [] };
  function advance(name: Hash, after: Hash[]): void {
    for (const earlier of after) latest.delete(earlier);
    latest.add(name);
  }
  async function fetch(name: Hash): Promise<Omit<RunRecord, 'contents'>> {
    const { contents, ...rest } = await getObject<RunRecord>(objects, name);
    for (const content of contents) await store.put(content);
    return rest;
  }
  const load = (name: Hash): Promise<void> =>
    memoized(seen, name, async () => {
      const { after, entries } = await limit(fetch, name);
      await Promise.all(after.map(load));
      for (const entry of entries) {
        if (entry.type === 'note') await store.remember(entry.name, entry.note);
        apply(entry);
      }
      advance(name, after);
    });
  return {
    unsaved,
    async save() {
      const record = { after: [...latest], contents: unsaved.contents.splice(0), entries: unsaved.entries.splice(0) };
      if (!record.contents.length && !record.entries.length) return;
      advance(await putObject(objects, record, (name) => seen.set(name, Promise.resolve())), record.after);
    },
    async read() {
      const names = (await objects.list()).filter((name) => /^[\w-]{22}$/.test(name));
      await Promise.all(names.map(load));
      return names.length > 0;
    },
  };
}

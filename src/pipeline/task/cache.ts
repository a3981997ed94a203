import type { Hash } from '../schedule/types.ts';
import type { StoredDraft } from './results.ts';
import { hashOf, jobName, type StepJob } from './run-context.ts';

/** A finished call or command. */
export interface CacheEntry {
  run: string;
  series: string;
  input: Hash;
  text: Hash;
  data?: unknown;
  /** The draft that the role worked in, as it left it. */
  draft?: StoredDraft;
  /** A command's exit status. */
  exit?: number;
  /** The command wrote its `output` itself. */
  wrote?: boolean;
}

export type NewEntry = Omit<CacheEntry, 'run' | 'series'>;

/** The parts of a cache key. Their names are shown to the user, as in "prompt changed". */
export type KeyParts = Record<string, string>;

export interface CacheLookup {
  key: string;
  entry?: CacheEntry;
  /** Why the task must run. Ask only if there is no entry, or it can't be used. */
  why(): Promise<string>;
  save(entry: NewEntry): Promise<CacheEntry>;
}

/** The earlier results and the items. A command or a tool can depend on them without being sent them. */
export function upstreamState({ scope, items }: StepJob): string {
  const results = Object.entries(scope.steps).map(([name, { result }]) => [name, result]);
  return JSON.stringify([results, items.map(({ value }) => value)]);
}

const whyUnusable = ({ draft }: CacheEntry): string =>
  draft ? 'its draft is gone' : 'its last answer does not suit the output';

/**
 * Looks a task up by what it would send. `who` and the round keep separate attempts apart. A task that `acts` (runs a
 * command or tools) is reused only when its run is resumed, since the files may have changed by the next run.
 */
export async function lookUpTask(job: StepJob, who: string, parts: KeyParts, acts: boolean): Promise<CacheLookup> {
  const { ctx, step, scope } = job;
  const { store, run } = ctx;
  const retries = scope.rounds.some((round) => round > 1) ? scope.rounds : [];
  const key = `task ${hashOf(JSON.stringify([step.name, who, retries, parts]))}`;
  const found = await store.recall<CacheEntry>(key);
  const lasts = step.cache ?? (!acts || found?.series === run.series);
  const usable = found && (found.run === run.id || (lasts && !run.force));
  const latest = (): string => `latest ${jobName(job)} ${who} ${retries}`;
  const marks = (): KeyParts =>
    Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, hashOf(part).slice(0, 6)]));
  return {
    key,
    entry: usable ? found : undefined,
    async why() {
      if (usable) return whyUnusable(found);
      if (run.force) return 'forced';
      if (found) return step.cache === false ? 'it is never cached' : 'it runs in every new run';
      const before = await store.recall<KeyParts>(latest());
      const changed = before ? Object.entries(marks()).filter(([name, mark]) => before[name] !== mark) : [];
      return changed.length ? `${changed.map(([name]) => name).join(' and ')} changed` : 'new';
    },
    async save(made) {
      const entry = { ...made, run: run.id, series: run.series };
      await store.remember(key, entry);
      await store.remember(latest(), marks());
      return entry;
    },
  };
}

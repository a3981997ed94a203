import type { Hash } from '../schedule/types.ts';
import { hashOf, jobName, type StepJob } from './run-context.ts';

/** A finished call or command. */
export interface CacheEntry {
  run: string;
  series: string;
  input: Hash;
  text: Hash;
  data?: unknown;
  /** A command's exit status. */
  exit?: number;
  /** The command wrote its `output` itself. */
  wrote?: boolean;
}

/** What a task's answer depends on, by the name that a user knows each part by. */
export type KeyParts = Record<string, string>;

export interface CacheLookup {
  key: string;
  entry?: CacheEntry;
  /** Why the task must run. Ask only if there is no entry. */
  why(): Promise<string>;
  save(entry: Omit<CacheEntry, 'run' | 'series'>): Promise<CacheEntry>;
}

/** What came before a task that acts, which it may see without being sent it. */
export function upstreamState({ scope, items }: StepJob): string {
  const results = Object.entries(scope.steps).map(([name, { result }]) => [name, result]);
  return JSON.stringify([results, items.map(({ value }) => value)]);
}

/**
 * Looks a task up by what it would send. `who` and the round keep apart tasks that are meant as separate tries. One that
 * `acts` is kept only while a run is being resumed, since the world may have changed by the next.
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

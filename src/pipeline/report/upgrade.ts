// Version 0.1.0 recorded some facts only in a task's message or in the cache. This puts them where later journals have them.
import type { JournalEntry, RunStart } from '../local/journal.ts';
import type { LocalStore } from '../local/store.ts';
import type { CacheEntry } from '../task/cache.ts';
import type { TaskRecord } from '../task/run-context.ts';

const ALLOWED_FAILURE = /^(exit status \d+, which is allowed$|rejected(:|$))/;
const UNMET = '`until` was not met';

/** The accepted JSON of each cached answer, by the hashes of its input and its text. */
function acceptedData(store: LocalStore): Map<string, unknown> {
  const accepted = new Map<string, unknown>();
  for (const stored of store.list()) {
    if (!('note' in stored) || !stored.name.startsWith('task ')) continue;
    const { input, text, data } = stored.note as CacheEntry;
    accepted.set(`${input} ${text}`, data);
  }
  return accepted;
}

/** The steps that are seen to repeat: one starts outside any round, and it or its members then work in rounds. */
function loopsIn(start: RunStart, entries: JournalEntry[]): Set<string | undefined> {
  const groupOf = new Map(start.steps.map(({ name, group }) => [name, group]));
  const outsideRounds = new Set<string | undefined>();
  const withRounds = new Set<string | undefined>();
  for (const entry of entries) {
    if (entry.type === 'task' && entry.round) withRounds.add(entry.step);
    if (entry.type !== 'step_start') continue;
    if (entry.round) withRounds.add(groupOf.get(entry.step));
    else outsideRounds.add(entry.step);
  }
  return new Set([...withRounds].filter((name) => outsideRounds.has(name)));
}

export function upgradeJournal(entries: JournalEntry[], store: LocalStore): JournalEntry[] {
  const start = entries[0] as RunStart;
  if (start.args) return entries;
  const accepted = acceptedData(store);
  const upgradeTask = (task: TaskRecord): TaskRecord => {
    if (task.role) return { ...task, data: accepted.get(`${task.input} ${task.output}`) };
    if (task.message?.startsWith(UNMET)) return { ...task, unmet: true };
    return ALLOWED_FAILURE.test(task.message ?? '') ? { ...task, ok: false } : task;
  };
  const loops = loopsIn(start, entries);
  const steps = start.steps.map((step) => (loops.has(step.name) ? { ...step, loop: { reads: [] } } : step));
  const args = start.pipeline === 'main' ? ['run'] : ['run', '--pipeline', start.pipeline];
  const rest = entries.slice(1).map((entry) => (entry.type === 'task' ? upgradeTask(entry) : entry));
  return [{ ...start, args, steps }, ...rest];
}

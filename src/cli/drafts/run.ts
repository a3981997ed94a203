// Runs attempts side by side, within one budget, and records how each ended.
import { relative } from 'node:path';
import { changesOf, describeChanges } from '../../drafts/changes.ts';
import { hasMoved, withFiles } from '../../drafts/layers.ts';
import { alteredCheckFiles, ranked } from '../../drafts/rank.ts';
import { type ChangeSize, type Draft, type DraftStore, saveDraft, withDraft } from '../../drafts/store.ts';
import { runWorker, type Supervisor, type WorkerTask } from '../../drafts/workers.ts';
import type { Mode } from '../../gate/types.ts';
import { addUsage, type Usage } from '../../model/types.ts';
import { protections } from '../../shell/probe.ts';
import { EXIT } from '../../system/errors.ts';
import { resolvePath } from '../../system/paths.ts';
import { countLines } from '../../terminal/diff.ts';
import { draftTable, type Progress, showProgress, VERDICT_LABELS } from '../../terminal/drafts.ts';
import { canAsk } from '../../terminal/host.ts';
import { writeJson } from '../../terminal/json.ts';
import { notice, say } from '../../terminal/status.ts';
import { type CommonFlags, modeOfFlags } from '../context.ts';
import type { DraftContext } from './open.ts';
import { reviewAndApply } from './review.ts';

/** What the attempts of one run share. */
interface Run extends DraftContext {
  task: Omit<WorkerTask, 'draft'>;
  progress: Progress;
  spent: Usage;
  /** Settles when the last worker in line has given the terminal back. */
  terminal: Promise<void>;
}

function budgetRefusal({ settings, spent }: Run): string | undefined {
  const { usd, tokens = Number.POSITIVE_INFINITY } = settings.global.budget ?? {};
  const { input, output, cost = 0 } = spent;
  if (usd !== undefined && Number.isNaN(cost)) return "The budget is in dollars, but a model's price is unknown.";
  return input + output >= tokens || (usd !== undefined && cost >= usd) ? 'The budget is spent.' : undefined;
}

function supervisorFor(run: Run, id: number, usage: Usage): Supervisor {
  const turns: (() => void)[] = [];
  return {
    progress: (text) => run.progress.set(id, text),
    notice: (message) => void run.terminal.then(() => notice(`  #${id}: ${message}`)),
    spend(more) {
      for (const total of [usage, run.spent]) addUsage(total, more);
    },
    budgetRefusal: () => budgetRefusal(run),
    takeTerminal() {
      const released = new Promise<void>((resolve) => turns.push(resolve));
      const taken = run.terminal.then(run.progress.pause);
      run.terminal = taken.then(() => released).then(run.progress.resume);
      return taken;
    },
    releaseTerminal: () => turns.shift()?.(),
    saveSetting: run.gate.saveSetting,
    interrupt: () => void (run.invocation.signal.aborted || process.emit('SIGINT')),
  };
}

function sizeOf(store: DraftStore, draft: Draft, root: string): ChangeSize {
  const sources = changesOf(store, draft, root).changes.filter(({ ignoredRoot }) => !ignoredRoot);
  const files = describeChanges(sources);
  const size = {
    files: files.length,
    added: 0,
    removed: 0,
    checkFiles: alteredCheckFiles(store.workspace, draft, sources),
  };
  for (const { added, removed } of files.flatMap((file) => countLines(file) ?? [])) {
    size.added += added;
    size.removed += removed;
  }
  return size;
}

async function runOne(run: Run, earlier: Draft): Promise<Draft> {
  const { store, progress, invocation } = run;
  const draft: Draft = { ...earlier, outcome: undefined, expiresAt: undefined };
  const usage: Usage = { input: 0, output: 0, cost: earlier.outcome ? (earlier.outcome.cost ?? Number.NaN) : 0 };
  const started = Date.now();
  saveDraft(store, draft);
  progress.set(draft.id, 'Starting');
  const result = await runWorker({ ...run.task, draft }, supervisorFor(run, draft.id, usage), invocation.signal);
  progress.set(draft.id, VERDICT_LABELS[result.verdict], true);
  const seconds = (earlier.outcome?.seconds ?? 0) + Math.round((Date.now() - started) / 1000);
  const size = await withFiles(store, draft, (root) => sizeOf(store, draft, root));
  draft.outcome = { ...result, ...size, seconds, cost: Number.isNaN(usage.cost) ? undefined : usage.cost };
  saveDraft(store, draft);
  return draft;
}

/** `--yes` does not take a draft out of the sandbox: it only answers the questions where there is none. */
function modeFor(flags: CommonFlags, hasSandbox: boolean): Mode {
  const chosen = modeOfFlags(flags);
  if (chosen === 'ask' || chosen === 'auto') return chosen;
  if (hasSandbox) return 'contained';
  return chosen === 'yes' ? 'yes' : 'ask';
}

async function runAll(context: DraftContext, drafts: Draft[], message: string): Promise<Draft[]> {
  const { store, invocation } = context;
  const { flags, cwd, signal } = invocation;
  const found = await protections(signal);
  const mode = modeFor(flags, found.sandbox);
  if (!found.sandbox && mode === 'ask')
    notice(`There is no sandbox here, so a draft's changes are asked about. ${found.advice ?? ''}`);
  const { proxy, thinking, config, trust } = flags;
  const settings = { flags: { proxy, thinking }, config: config && resolvePath(cwd, config), trust };
  const task = { store, message, mode, settings, protections: found };
  const run: Run = {
    ...context,
    task,
    progress: showProgress(),
    spent: { input: 0, output: 0 },
    terminal: Promise.resolve(),
  };
  if (!flags.json) run.progress.resume();
  const ended = await Promise.allSettled(drafts.map((draft) => withDraft(store, draft.id, () => runOne(run, draft))));
  await run.terminal;
  run.progress.pause();
  return ended.map((each) => {
    if (each.status === 'rejected') throw each.reason;
    return each.value;
  });
}

export const draftEvent = ({ id, task, check, model, outcome, expiresAt }: Draft): object => ({
  type: 'draft',
  id,
  task,
  check,
  model,
  ...outcome,
  expiresAt,
});

/** Runs the drafts, shows their table, and on a terminal offers to apply the best. */
export async function runAndOffer(context: DraftContext, drafts: Draft[], message: string): Promise<number> {
  const { store, invocation } = context;
  const { flags, cwd, signal } = invocation;
  const results = ranked(await runAll(context, drafts, message));
  const best = results[0] as Draft;
  if (flags.json) results.map(draftEvent).forEach(writeJson);
  else process.stdout.write(`${draftTable(results)}\n`);
  for (const layer of best.layers.filter((each) => hasMoved(store, best, each)))
    notice(
      `  Your ${relative(cwd, `${store.workspace}/${layer}`)} has changed since the drafts began, and they see those changes.`,
    );
  const isGood = best.outcome?.verdict === 'passed' || best.outcome?.verdict === 'finished';
  const offers = isGood && canAsk() && !flags.json && !signal.aborted;
  if (!offers || !(await reviewAndApply(context, best, { ask: true, lead: 'Your folder is untouched. ' })))
    say('  `tiller drafts` lists the drafts, to diff, apply, continue or drop.');
  return isGood ? EXIT.done : EXIT.failed;
}

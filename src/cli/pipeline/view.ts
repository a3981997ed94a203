import { type PipelinePlan, stepsToRun } from '../../pipeline/format/plan.ts';
import { spentBefore } from '../../pipeline/local/history.ts';
import { addTask, emptyTotal, formatTime, formatTotalCost, type Total } from '../../pipeline/report/totals.ts';
import type { Hash } from '../../pipeline/schedule/types.ts';
import { OPEN_OUTPUT } from '../../pipeline/task/meter.ts';
import { loadShared, type StoreContext } from '../../pipeline/task/results.ts';
import type { RunEnding, RunEvent, RunStatus } from '../../pipeline/task/run-context.ts';
import { EXIT } from '../../system/errors.ts';
import { count, formatNumber } from '../../system/text.ts';
import { writeJson } from '../../terminal/json.ts';
import { progressView } from '../../terminal/pipeline/progress.ts';
import type { Questions } from '../../terminal/questions.ts';
import { safeText } from '../../terminal/safe.ts';
import { say } from '../../terminal/status.ts';

const ENDINGS: Record<RunStatus, [status: number, words: string]> = {
  done: [EXIT.done, 'Done'],
  failed: [EXIT.failed, 'Failed'],
  paused: [EXIT.notRun, 'Paused'],
  refused: [EXIT.notRun, 'Stopped'],
  interrupted: [EXIT.interrupted, 'Interrupted'],
};

export interface RunView {
  show(event: RunEvent): void;
  /** Returns the exit status. */
  end(ending: RunEnding, stored: StoreContext): Promise<number>;
}

/** Prints the last step's answer, unless that step has an `output`. */
async function printAnswer(plan: PipelinePlan, stored: StoreContext, answer: Hash): Promise<void> {
  if (stepsToRun(plan).at(-1)?.output !== undefined) return;
  const text = (await loadShared(stored, answer)).text.trimEnd();
  if (text) process.stdout.write(`${process.stdout.isTTY ? safeText(text) : text}\n`);
}

type Spent = Pick<Total, 'input' | 'output' | 'cost'>;

function usageOf(...totals: Total[]): Spent {
  const sum = (key: keyof Spent): number => totals.reduce((all, total) => all + total[key], 0);
  return { input: sum('input'), output: sum('output'), cost: sum('cost') };
}

function wholeCostLine({ input, output, cost }: Spent): string {
  const tokens = count(input + output, 'token');
  return `With the runs that it resumes: ${Number.isFinite(cost) ? `${formatTotalCost(cost)}, for ${tokens}` : tokens}.`;
}

const ceilingLine = (usd: number): string =>
  `Ceiling: ${formatTotalCost(usd)}, if each of these calls ran to \`max_tokens\` (or ${formatNumber(OPEN_OUTPUT.most)} tokens). Only a budget also limits retries, tools and rounds.`;

function closingLine({ status, ms }: RunEnding, { limit }: PipelinePlan): string {
  const after = limit ? 'Leave out --limit to run the rest.' : '`tiller report` makes a page of it.';
  const next = status === 'done' ? after : 'Run the same command again to resume.';
  return `${ENDINGS[status][1]} after ${formatTime(ms)}. ${next}`;
}

/** What the user sees of a run, on any engine. */
export function viewOf(plan: PipelinePlan, flags: { json?: boolean; dryRun?: boolean }, questions: Questions): RunView {
  const dry = flags.dryRun ?? false;
  const progress = flags.json ? undefined : progressView(plan, dry, questions.whenFree);
  const total = emptyTotal();
  let ceiling = 0;

  function endDryRun(status: RunStatus): void {
    if (!progress) return void writeJson({ type: 'end', reason: status, usage: usageOf(total), ceiling });
    progress.close();
    if (ceiling > 0) process.stdout.write(`${ceilingLine(ceiling)}\n`);
    say('Nothing was run or written.');
  }

  async function endRun(ending: RunEnding, stored: StoreContext): Promise<void> {
    const { status, run, series, answer } = ending;
    const before = series === run ? emptyTotal() : spentBefore(plan.folder, plan.name, run);
    const whole = usageOf(before, total);
    if (!progress)
      return void writeJson({ type: 'end', reason: status, run, usage: usageOf(total), whole_usage: whole });
    if (answer) await printAnswer(plan, stored, answer);
    progress.close();
    if (before.calls) say(wholeCostLine(whole));
    say(closingLine(ending, plan));
  }

  return {
    show(event) {
      if (progress) progress.show(event);
      else writeJson(event);
      if (event.type !== 'task') return;
      addTask(total, event);
      ceiling += event.ceiling ?? 0;
    },
    async end(ending, stored) {
      if (dry) endDryRun(ending.status);
      else await endRun(ending, stored);
      return ENDINGS[ending.status][0];
    },
  };
}

import { type PipelinePlan, stepsToRun } from '../../pipeline/format/plan.ts';
import type { RunStatus } from '../../pipeline/local/journal.ts';
import { addTask, emptyTotal, formatTime } from '../../pipeline/report/totals.ts';
import type { Hash } from '../../pipeline/schedule/types.ts';
import { loadShared, type StoreContext } from '../../pipeline/task/results.ts';
import type { RunEvent } from '../../pipeline/task/run-context.ts';
import { EXIT } from '../../system/errors.ts';
import { writeJson } from '../../terminal/json.ts';
import { progressView } from '../../terminal/pipeline/progress.ts';
import type { Questions } from '../../terminal/pipeline/questions.ts';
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
  /** Returns the exit status. `answer` is the last step's result. */
  end(ending: { status: RunStatus; run?: string; ms: number; answer?: Hash }, stored: StoreContext): Promise<number>;
}

/** Prints the last step's answer, unless that step has an `output`. */
async function printAnswer(plan: PipelinePlan, stored: StoreContext, answer: Hash): Promise<void> {
  if (stepsToRun(plan).at(-1)?.output !== undefined) return;
  const text = (await loadShared(stored, answer)).text.trimEnd();
  if (text) process.stdout.write(`${process.stdout.isTTY ? safeText(text) : text}\n`);
}

/** What the user sees of a run, on any engine. */
export function viewOf(plan: PipelinePlan, flags: { json?: boolean; dryRun?: boolean }, questions: Questions): RunView {
  const dry = flags.dryRun ?? false;
  const progress = flags.json ? undefined : progressView(plan, dry, questions.whenFree);
  const total = emptyTotal();
  return {
    show(event) {
      if (progress) progress.show(event);
      else writeJson(event);
      if (event.type === 'task') addTask(total, event);
    },
    async end({ status, run, ms, answer }, stored) {
      const [exit, words] = ENDINGS[status];
      if (!progress) {
        const { input, output, cost } = total;
        writeJson({ type: 'end', reason: status, run: dry ? undefined : run, usage: { input, output, cost } });
        return exit;
      }
      if (answer && !dry) await printAnswer(plan, stored, answer);
      progress.close();
      const next = status === 'done' ? '`tiller report` makes a page of it.' : 'Run the same command again to resume.';
      say(dry ? 'Nothing was run or written.' : `${words} after ${formatTime(ms)}. ${next}`);
      return exit;
    },
  };
}

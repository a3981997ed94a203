import type { PipelinePlan } from '../../pipeline/format/plan.ts';
import { fixedPart } from '../../pipeline/format/template.ts';
import {
  addTask,
  emptyTotal,
  formatCounts,
  formatTime,
  formatTotalCost,
  statusWord,
  type Total,
  USAGE_HEADINGS,
  usageRow,
} from '../../pipeline/report/totals.ts';
import { nameOf, resolvePlanPath } from '../../pipeline/task/paths.ts';
import type { RunEvent, TaskRecord } from '../../pipeline/task/run-context.ts';
import { memoized } from '../../system/memoized.ts';
import { formatNumber } from '../../system/text.ts';
import { exactLine, safeText } from '../safe.ts';
import { clearStatus, notice, say, showStatus } from '../status.ts';
import { canDraw, colors } from '../style.ts';
import { table } from './table.ts';

/** How many problems are shown for each step. The report has them all. */
const MAX_PROBLEMS = 5;
const LOG_EVERY_MS = 10_000;
const MARKS: Record<string, string> = {
  done: colors.green('✓'),
  failed: colors.red('✗'),
  forgiven: colors.red('!'),
  refused: colors.red('✗'),
  paused: colors.yellow('‖'),
  planned: colors.yellow('→'),
};

interface RunningStep {
  start: number;
  total: Total;
  expected?: number;
  problems: Set<string>;
  /** Why its tasks ran. */
  reasons: Set<string>;
  logged: number;
  /** Whether a task failed, even if the pipeline allows that. */
  hasFailure?: boolean;
}

export interface ProgressView {
  show(event: RunEvent): void;
  /** The closing table of tokens and cost. */
  close(): void;
}

function outcomeOf(total: Total, status: string, dry: boolean): string {
  if (total.tasks > 1) return formatCounts(total);
  const [taskStatus = status] = Object.keys(total.counts);
  return statusWord(status === 'done' || dry ? taskStatus : status);
}

/** A line for each step as it ends; on a terminal also a live line of those under way. A dry run's lines go to stdout. */
export function progressView(plan: PipelinePlan, dry: boolean, whenFree: (draw: () => void) => void): ProgressView {
  const live = canDraw(1) && canDraw(2);
  const steps = new Map<string, RunningStep>();
  const roles = new Map<string, { model: string; total: Total }>();
  const whole = emptyTotal();
  const notices = new Set<string>();
  const print = (line: string): void => whenFree(() => (dry ? void process.stdout.write(`${line}\n`) : say(line)));
  const stepOf = (name: string, start: number): RunningStep =>
    memoized(steps, name, () => ({
      start,
      total: emptyTotal(),
      problems: new Set(),
      reasons: new Set(),
      logged: start,
    }));
  const standing = (name: string, { total, expected }: RunningStep): string =>
    exactLine(expected ? `${name} ${formatNumber(total.tasks)}/${formatNumber(expected)}` : name);

  function outputOf(name: string): string {
    const fixed = fixedPart(plan.steps[name]?.output ?? '');
    return fixed && nameOf(plan, resolvePlanPath(plan, fixed)) + (fixed.endsWith('/') ? '/' : '');
  }

  function drawStatus(): void {
    const names = [...steps]
      .filter(([name]) => plan.steps[name]?.kind !== 'steps')
      .map(([name, step]) => standing(name, step));
    if (!names.length) clearStatus();
    else showStatus([names.join(', '), whole.cost > 0 && formatTotalCost(whole.cost)].filter(Boolean).join('  '));
  }

  function showProblem({ step, item, role, status, message = '' }: TaskRecord, shown: Set<string>): void {
    if (!message || shown.size >= MAX_PROBLEMS) return;
    const who = [step, item, role].filter(Boolean).join(' · ');
    const [key, paint] = status === 'failed' ? [`${who} ${message}`, colors.red] : [message, colors.yellow];
    if (!shown.has(key)) print(paint(`  ${exactLine(who)}: ${safeText(message).replaceAll('\n', '\n    ')}`));
    shown.add(key);
  }

  function showTask(task: TaskRecord): void {
    const step = stepOf(task.step, task.start);
    const { role, model = '', status, message = '' } = task;
    for (const total of [step.total, whole]) addTask(total, task);
    if (role) addTask(memoized(roles, role, () => ({ model, total: emptyTotal() })).total, task);
    step.hasFailure ||= task.ok === false || status === 'failed';
    if (status === 'done' || status === 'planned') step.reasons.add(message);
    else if (status !== 'cached') showProblem(task, step.problems);
    const now = task.start + task.ms;
    if (live || !step.expected || now - step.logged < LOG_EVERY_MS) return;
    step.logged = now;
    print(`  ${standing(task.step, step)}`);
  }

  function endLine({ step: name, round, status, time }: Extract<RunEvent, { type: 'step_end' }>): string {
    const { total, start, reasons, hasFailure } = stepOf(name, time);
    const [only] = Object.keys(total.counts);
    const outcome = outcomeOf(total, status, dry);
    const why = [...reasons]
      .filter((reason) => reason && (dry || reason !== 'new'))
      .slice(0, 3)
      .join('; ');
    const title = exactLine(round ? `${name} (round ${round})` : name);
    const detail = [
      status === 'done' && exactLine(outputOf(name)),
      exactLine(why),
      !dry && (total.tasks > 0 || status === 'done') && formatTime(time - start),
    ]
      .filter(Boolean)
      .join(' · ');
    const shown = hasFailure && status === 'done' ? 'forgiven' : status;
    const mark = MARKS[only === 'planned' ? only : shown] ?? colors.dim('-');
    return `${mark} ${colors.bold(title)}  ${outcome}${detail && `  ${colors.dim(detail)}`}`;
  }

  function showStep(event: Extract<RunEvent, { type: 'step_start' | 'step_end' }>): void {
    if (event.type === 'step_start') {
      stepOf(event.step, event.time);
      if (!live && !dry) print(`… ${exactLine(event.step)}`);
      return;
    }
    if (!(dry && plan.steps[event.step]?.kind === 'steps')) print(endLine(event));
    steps.delete(event.step);
  }

  return {
    show(event) {
      if (event.type === 'task') showTask(event);
      else if (event.type === 'items') {
        stepOf(event.step, Date.now()).expected = event.count * (plan.steps[event.step]?.seats.length || 1);
      } else if (event.type === 'notice') {
        if (!notices.has(event.message)) whenFree(() => notice(event.message));
        notices.add(event.message);
      } else showStep(event);
      if (live && !dry) whenFree(drawStatus);
    },
    close() {
      clearStatus();
      const rows = [...roles].map(([role, { model, total }]) => usageRow(role, model, total));
      if (rows.length)
        print(`\n${table(USAGE_HEADINGS, [...rows, usageRow(dry ? 'Likely total' : 'Total', '', whole)], 2)}`);
    },
  };
}

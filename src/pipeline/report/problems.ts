import { memoized } from '../../system/memoized.ts';
import { count, shellQuote } from '../../system/text.ts';
import { asText } from '../format/template.ts';
import { isProblem } from '../local/journal.ts';
import { shorten } from '../task/digest.ts';
import { answerOf } from './batch.ts';
import { byName, finalTasks, membersOf, type StepsByName, taskTitle } from './steps.ts';
import type { Problem, RunReport, StepReport, TaskReport } from './types.ts';

const EVIDENCE_CHARACTERS = 1500;
const EVIDENCE_LINES = 25;
const MAX_EVIDENCE = 4;
const NAMED_ITEMS = 3;
const LABEL_CHARACTERS = 40;
/** With `--force` a run would pay for every task again, and the others are for scripts. */
const NOT_REPEATED = ['--force', '--json', '--auto'];

const commandLine = (args: string[]): string => ['tiller', ...args].map(shellQuote).join(' ');

/** The arguments with each `--name=value` as two, so that an option can be found by its name. */
const separated = (args: string[]): string[] => args.flatMap((arg) => /^(--[\w-]+)=(.*)$/s.exec(arg)?.slice(1) ?? arg);

function afterBudget(args: string[]): Problem['next'] {
  const at = args.lastIndexOf('--budget') + 1;
  const doubled = 2 * Number(args[at]?.replace('$', ''));
  if (!at || !doubled) return { advice: 'Raise that `budget`, then resume:', commands: [commandLine(args)] };
  return { advice: 'Resume with a larger budget, such as:', commands: [commandLine(args.with(at, String(doubled)))] };
}

function howToAllow(args: string[]): string {
  return args[args.lastIndexOf('--engine') + 1] === 'temporal'
    ? 'Start the workers with --yes or --contained, or give them a rule. Then run again:'
    : 'Run it in a terminal, where Tiller asks you:';
}

function nextFor(step: StepReport, task: TaskReport, args: string[]): Problem['next'] {
  const again = (advice: string): Problem['next'] => ({ advice, commands: [commandLine(args)] });
  if (task.waitsFor === 'budget') return afterBudget(args);
  if (task.waitsFor === 'permission') return again(howToAllow(args));
  if (step.kind === 'approve' && (task.status === 'paused' || task.ok === false)) {
    const selecting = args.flatMap((arg, at) =>
      ['--pipeline', '--config'].includes(arg) ? args.slice(at, at + 2) : [],
    );
    const commands = [commandLine(['approve', task.step, ...selecting]), commandLine(args)];
    if (task.status === 'paused') return { advice: 'If you agree, approve it and resume:', commands };
    return again('Change what was rejected, then run again:');
  }
  if (task.unmet) return again('Fix the cause or raise `max_rounds`, then run again:');
  return again(
    task.role ? 'Fix the cause, then run again. Finished answers are kept:' : 'Fix the cause, then run again:',
  );
}

/** A command says why it failed at its end, and a model at its start. */
function excerptOf(task: TaskReport): string {
  const text = asText(answerOf(task)) || (task.message ?? '');
  if (task.role) return shorten(text, EVIDENCE_CHARACTERS);
  const tail = text.slice(-EVIDENCE_CHARACTERS).toWellFormed().split('\n').slice(-EVIDENCE_LINES).join('\n');
  return tail === text ? text : `…\n${tail}`;
}

/** The last results of the steps that a loop's condition reads, failures first. */
function judgedBy(steps: StepsByName, loop: StepReport, item: string | undefined): TaskReport[] {
  const members = membersOf(steps, loop);
  const read = members.filter(({ name }) => loop.loop?.reads.includes(name));
  const isOwn = (task: TaskReport): boolean =>
    !task.unmet && (item === undefined || task.item === item || Boolean(task.item?.startsWith(`${item} / `)));
  return [...new Set(read.length ? read.flatMap((step) => membersOf(steps, step)) : members)]
    .flatMap((step) => finalTasks(step).filter(isOwn))
    .sort((a, b) => Number(isProblem(b)) - Number(isProblem(a)) || b.start - a.start)
    .slice(0, MAX_EVIDENCE);
}

function evidenceFor(steps: StepsByName, step: StepReport, task: TaskReport): Problem['evidence'] {
  if (task.unmet) {
    return judgedBy(steps, step, task.item).map((last) => ({
      title: [last.step, taskTitle(last), isProblem(last) && last.status].filter(Boolean).join(' · '),
      text: excerptOf(last),
    }));
  }
  if (task.refusedReply)
    return [
      {
        title: task.item === undefined ? 'The refused reply' : 'The refused reply of the first row',
        text: shorten(task.refusedReply, EVIDENCE_CHARACTERS),
      },
    ];
  // The message of a failed command has the end of its output, unless the failure was allowed.
  return task.ok === false && task.output?.trim() ? [{ title: 'Its output', text: excerptOf(task) }] : [];
}

function problemsIn(steps: StepsByName, step: StepReport, args: string[]): Problem[] {
  const byCause = new Map<string, Problem>();
  for (const task of finalTasks(step).filter(isProblem)) {
    const { role, status, message = '', item } = task;
    const problem = memoized(byCause, JSON.stringify([role, status, message]), () => ({
      ...{ step: step.name, role, status, message, items: [] },
      condition: task.unmet ? step.loop?.until : undefined,
      evidence: evidenceFor(steps, step, task),
      allowed: task.ok === false && status === 'failed',
      next: nextFor(step, task, args),
    }));
    if (item !== undefined) problem.items.push(item);
  }
  return [...byCause.values()];
}

function unfinished(status: 'interrupted' | 'unfinished', args: string[]): Problem {
  const message = status === 'interrupted' ? 'The run was interrupted.' : 'The run was killed, or is still under way.';
  const next = { advice: 'To resume it:', commands: [commandLine(args)] };
  return { status, message, items: [], evidence: [], allowed: false, next };
}

/** What went wrong and stayed so: a failure that a later round mended is left out. Those that stopped the run come first. */
export function findProblems(status: RunReport['status'], all: StepReport[], typed: string[]): Problem[] {
  const steps = byName(all);
  const args = separated(typed).filter((arg) => !NOT_REPEATED.includes(arg));
  const exhausted = all.filter((step) => finalTasks(step).some(({ unmet }) => unmet));
  const inExhaustedLoop = new Set(exhausted.flatMap((loop) => membersOf(steps, loop)));
  const problems = all.flatMap((step) =>
    problemsIn(steps, step, args)
      // A loop's problem already shows the checks that failed in its last round.
      .filter(({ allowed }) => !(allowed && inExhaustedLoop.has(step)))
      .map((problem) => ({ ...problem, allowed: problem.allowed || status === 'done' })),
  );
  if (status === 'interrupted' || status === 'unfinished') problems.unshift(unfinished(status, args));
  return problems.sort((a, b) => Number(a.allowed) - Number(b.allowed));
}

/** Such as `12 rows: a; b; c; …`. */
export function formatItems({ items }: Problem): string {
  const named = items.slice(0, NAMED_ITEMS).map((label) => shorten(label, LABEL_CHARACTERS));
  if (items.length > NAMED_ITEMS) named.push('…');
  return items.length ? `${count(items.length, 'row')}: ${named.join('; ')}` : '';
}

// Questions about the steps and tasks of a report.
import { count } from '../../system/text.ts';
import type { TaskRecord } from '../task/run-context.ts';
import type { StepReport, TaskReport } from './types.ts';

export type StepsByName = Map<string, StepReport>;

export const byName = (steps: StepReport[]): StepsByName => new Map(steps.map((step) => [step.name, step]));

/** A step and the groups around it, innermost first. */
export function lineageOf(steps: StepsByName, name: string | undefined): StepReport[] {
  const lineage = new Set<StepReport>();
  for (let step = steps.get(name ?? ''); step && !lineage.has(step); step = steps.get(step.group ?? '')) {
    lineage.add(step);
  }
  return [...lineage];
}

/** A step and all within it, in the file's order. */
export const membersOf = (steps: StepsByName, outer: StepReport): StepReport[] =>
  outer.kind === 'steps' ? [...steps.values()].filter(({ name }) => lineageOf(steps, name).includes(outer)) : [outer];

/** The tasks of each item's last round. */
export const finalTasks = ({ tasks }: StepReport): TaskReport[] => tasks.filter(({ superseded }) => !superseded);

export const taskTitle = ({ role, item, round }: TaskRecord): string =>
  [item, role, round && `round ${round}`].filter(Boolean).join(' · ');

/** Such as `not met in 3 rounds`. */
export function loopOutcome(step: StepReport): string {
  if (!step.rounds) return 'not run';
  if (finalTasks(step).some(({ unmet }) => unmet)) return `not met in ${count(step.rounds, 'round')}`;
  const ended = ['done', 'cached', 'partly failed'].includes(step.status);
  return `${ended ? 'met' : 'stopped'} in round ${step.rounds}`;
}

export const formatLoop = (step: StepReport): string =>
  `until ${step.loop?.until ?? 'its condition'}: ${loopOutcome(step)}`;

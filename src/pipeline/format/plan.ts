import type { Global } from '../../config/schema.ts';
import type { StepOutline } from '../schedule/types.ts';
import type { RoleSpec, StepSpec } from './schema.ts';

export type Budget = NonNullable<Global['budget']>;

export interface PipelineRole extends Omit<RoleSpec, 'system_prompt' | 'tools'> {
  name: string;
  system: string;
  tools: string[];
}

/** A role in one step, with its settings resolved. */
export interface StepRole {
  role: string;
  maxTokens?: number;
  timeoutSeconds?: number;
  /** Calls that share a name count against one limit. */
  slots: { name: string; most: number };
  failFast: boolean;
  /** The earlier steps that it is told about, and whether it gets their whole output. */
  context: { steps: string[]; full: boolean };
  /** Every budget that its calls count against. */
  budgets: (Budget & { owner: string })[];
}

export type StepKind = 'roles' | 'run' | 'approve' | 'steps';

export interface Step
  extends Pick<
    StepSpec,
    'run' | 'approve' | 'output' | 'parallel' | 'for_each' | 'env' | 'allow_failure' | 'cache' | 'draft' | 'check'
  > {
  name: string;
  kind: StepKind;
  /** Its place in the file. A group has the number of its first step. */
  number: number;
  group?: string;
  /** Its roles. The key is part of the stored request of a run on Temporal. */
  seats: StepRole[];
  /** Paths and globs, or text that is written in the pipeline's file. */
  input: (string | { text: string })[];
  prompt: string;
  schema?: Record<string, unknown>;
  if?: string;
  until?: string;
  timeoutSeconds?: number;
  /** The steps that its templates name. */
  reads: string[];
  /** The steps that it directly follows, with groups opened up. */
  after: string[];
  /** Whether its prompt or its input mentions `item`. If not, the item is attached. */
  namesItem: boolean;
}

/** A checked pipeline. It is plain JSON. */
export interface PipelinePlan {
  name: string;
  /** The folder of the YAML file, which paths are relative to. */
  folder: string;
  /** Absolute: `output_dir`, and where `--output-dir` moves it. */
  outputDir: { declared: string; actual: string };
  vars: Record<string, unknown>;
  roles: Record<string, PipelineRole>;
  steps: Record<string, Step>;
  outline: StepOutline[];
  /** With `--limit`: how many items each `for_each` takes. */
  limit?: number;
}

const flattened = (outline: StepOutline[]): StepOutline[] =>
  outline.flatMap((step) => [step, ...flattened(step.steps ?? [])]);

/** The steps of this run in the file's order, each group before its members. */
export const stepsInOrder = (plan: PipelinePlan): Step[] =>
  flattened(plan.outline).map(({ name }) => plan.steps[name] as Step);

/** The same, without those before `--from`. */
export const stepsToRun = (plan: PipelinePlan): Step[] =>
  stepsInOrder({ ...plan, outline: plan.outline.filter(({ adopted }) => !adopted) });

/** Every step that must end before this one starts. */
export function upstreamOf(steps: PipelinePlan['steps'], name: string): Set<string> {
  const found = new Set(steps[name]?.after);
  for (const earlier of found) for (const next of steps[earlier]?.after ?? []) found.add(next);
  return found;
}

/** The step whose `for_each` gives this one its `item`: itself, or the nearest group around it that has one. */
export function fanOutOf(plan: PipelinePlan, name: string | undefined): Step | undefined {
  const step = name === undefined ? undefined : plan.steps[name];
  return step && step.for_each === undefined ? fanOutOf(plan, step.group) : step;
}

/** Whether the step runs a command or tools, which may read and change any file. */
export function hasSideEffects({ steps, roles }: PipelinePlan, name: string): boolean {
  const step = steps[name];
  return step?.kind === 'run' || Boolean(step?.seats.some(({ role }) => roles[role]?.tools.length));
}

export const budgetOwners = ({ steps }: PipelinePlan): Set<string> =>
  new Set(
    Object.values(steps).flatMap(({ seats }) => seats.flatMap(({ budgets }) => budgets.map(({ owner }) => owner))),
  );

import { hash } from 'node:crypto';
import type { Agent, Conversation } from '../../agent/types.ts';
import type { FileWrite, WriteOutcome } from '../../gate/files.ts';
import type { Gate } from '../../gate/types.ts';
import type { Usage } from '../../model/types.ts';
import type { Budget, PipelinePlan, Step, StepRole } from '../format/plan.ts';
import type { Bindings } from '../format/template.ts';
import type { Hash, Status, StepScope } from '../schedule/types.ts';

/** Content by its hash, and small notes by name. What has been put or remembered survives a crash. */
export interface Store {
  put(content: string): Promise<Hash>;
  get(hash: Hash): Promise<string>;
  remember(name: string, note: object): Promise<void>;
  recall<Note>(name: string): Promise<Note | undefined>;
}

export interface Spending {
  tokens: number;
  usd: number;
}

/** What one request to a model asks of the limits. */
export interface CallClaim {
  model: string;
  rate?: { rpm?: number; tpm?: number };
  slots: StepRole['slots'];
  budgets: (Budget & { owner: string })[];
  /** In tokens: an estimate for rate limits, and an upper bound for budgets. */
  input: { likely: number; most: number };
  /** The reply is allowed as many tokens in this range as the budgets can pay for. */
  output: { least: number; most: number };
  /** US dollars a token. */
  price: { input: number; output: number };
}

/** A budget, and how much of it is gone. */
export interface BudgetUse {
  budget: CallClaim['budgets'][number];
  spent: Spending;
}

export interface Grant {
  claim: CallClaim;
  outputTokens: number;
  reserved: Spending;
  /** The budget that kept `outputTokens` below what was claimed. */
  loweredBy?: BudgetUse;
}

/** Concurrency, rate limits and budgets, shared by every task of a run. */
export interface Limits {
  /** Waits for room. If a budget can never cover the claim, it gives that budget. */
  reserve(claim: CallClaim, signal: AbortSignal): Promise<Grant | { exhausted: BudgetUse }>;
  /** `pauseMs` holds back every call to that model. */
  settle(grant: Grant, used: Spending, pauseMs: number): Promise<void>;
}

/** The mean tokens of a role's tasks in an earlier run, with their retries and tool calls. */
export interface Measured {
  input: number;
  output: number;
  /** The input that the provider counted, for each token that Tiller estimates. */
  inputRatio: number;
  /** How many tasks it had, cached ones included. */
  tasks: number;
}

export interface RoleModel {
  /** `provider/name`. */
  id: string;
  /** All else about the endpoint that shapes a reply, for the cache key. */
  identity: string;
  rate?: CallClaim['rate'];
  /** US dollars a million tokens. It is looked up only for a budget or a dry run. */
  price?: { input: number; output: number };
  /** A new agent for the role. The first call connects to the model. */
  open(conversation: Conversation): Promise<Agent>;
}

export interface TaskRecord {
  type: 'task';
  step: string;
  role?: string;
  model?: string;
  item?: string;
  round?: number;
  /** `cached`: it was up to date. `kept`: an existing file was used, and nothing ran. */
  status: Status | 'cached' | 'kept';
  /** Why it ran, or what stopped it. */
  message?: string;
  /** Epoch milliseconds. */
  start: number;
  ms: number;
  usage?: Usage;
  calls?: number;
  /** In a dry run: the US dollars that it would cost if its reply ran to the limit. */
  ceiling?: number;
  input?: Hash;
  output?: Hash;
  /** The JSON that was accepted from the output. */
  data?: unknown;
  /** The last reply of a role whose task failed. */
  refusedReply?: Hash;
  /** False for a failed command or a rejection that `allow_failure` let pass. */
  ok?: boolean;
  /** A failure of a fan-out as a whole, which `allow_failure` does not forgive. */
  fatal?: boolean;
  /** It stands for a loop that ran out of rounds. */
  unmet?: boolean;
  /** What a paused task needs, unless that is the answer to an `approve` step. */
  waitsFor?: 'budget' | 'permission';
  /** The name under which an approval's answer is remembered. */
  approval?: string;
}

export type RunEvent =
  | TaskRecord
  | { type: 'step_start'; step: string; round?: number; time: number }
  | { type: 'step_end'; step: string; round?: number; time: number; status: Status; result?: Hash }
  | { type: 'items'; step: string; count: number; list?: Hash }
  | { type: 'notice'; message: string };

export type RunStatus = 'done' | 'failed' | 'paused' | 'refused' | 'interrupted';

/** How a run ended, on any engine. */
export interface RunEnding {
  status: RunStatus;
  run: string;
  series: string;
  ms: number;
  /** The last step's result. */
  answer?: Hash;
}

/** All that a task needs from the process that it runs in. */
export interface RunContext {
  plan: PipelinePlan;
  store: Store;
  limits: Limits;
  gate: Gate;
  models: Record<string, RoleModel>;
  /** This run, and the first of the unfinished runs that it resumes. `yes` is the `--yes` of whoever started it. */
  run: { id: string; series: string; force: boolean; dry: boolean; yes?: boolean };
  /** In a dry run: what earlier runs used, by `measureKey`. */
  measured?: Map<string, Measured>;
  /** Writes and removes outputs, so that undo can take it back. The outcomes are in the order of the writes. */
  writeOutputs(writes: FileWrite[]): Promise<WriteOutcome[]>;
  signal: AbortSignal;
  cancel(): void;
  emit(event: RunEvent): void;
  /** Absent when there is no one to ask. `shown` is the content that the question is about. */
  confirm?(question: string, shown?: string): Promise<boolean>;
}

export interface Item {
  value: unknown;
  /** Tells it from the others, in progress lines and headings. */
  label: string;
}

/** One step, for one item and one round. */
export interface StepJob {
  ctx: RunContext;
  step: Step;
  scope: StepScope;
  /** One for each enclosing `for_each`, outermost first. */
  items: Item[];
  bindings: Bindings;
  /** The text of each file that its roles were sent, by its path with links resolved. */
  given?: Map<string, string>;
  /** The step's `check`, filled in. */
  check?: string;
  /** The last problem that it reported. */
  problem?: string;
}

/** Identifies a job across runs. */
export const jobName = ({ ctx, step, items }: StepJob): string =>
  JSON.stringify([ctx.plan.name, step.name, ...items.map(({ label }) => label)]);

export const itemLabel = ({ items }: StepJob): string => items.map(({ label }) => label).join(' / ');

export function report(job: StepJob, start: number, record: Partial<TaskRecord> & Pick<TaskRecord, 'status'>): void {
  const item = job.items.length ? itemLabel(job) : undefined;
  const round = job.scope.rounds.at(-1);
  if (record.status === 'failed' || record.status === 'refused' || record.ok === false) job.problem = record.message;
  job.ctx.emit({ type: 'task', step: job.step.name, item, round, start, ms: Date.now() - start, ...record });
}

/** Gives each run its own value, made on first use. */
export function perRun<T, Part extends Partial<RunContext> = RunContext>(make: (ctx: Part) => T): (ctx: Part) => T {
  const values = new WeakMap<Part, T>();
  return (ctx) => {
    if (!values.has(ctx)) values.set(ctx, make(ctx));
    return values.get(ctx) as T;
  };
}

/** 132 bits of SHA-256. */
export const hashOf = (content: string | Uint8Array): Hash => hash('sha256', content, 'base64url').slice(0, 22);

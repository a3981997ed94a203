/** Names a piece of content in the store. */
export type Hash = string;

/**
 * `paused` waits for a person or a larger budget, and `refused` was turned down. `planned` is a dry run's "would run".
 * `skipped` did not meet its `if`, and `blocked` depends on a step that has no result.
 */
export type Status = 'done' | 'failed' | 'paused' | 'refused' | 'planned' | 'skipped' | 'blocked' | 'cancelled';

/** What the scheduler is told about finished work. Work that failed only in part still has a result. */
export interface Receipt {
  status: Status;
  ok: boolean;
  result?: Hash;
  /** For an item of a fan-out: the message that says why it is not `ok`. */
  error?: Hash;
}

/** By the name of the step. */
export type Receipts = Record<string, Receipt>;

/** A step as the scheduler sees it: its shape, and none of its text. */
export interface StepOutline {
  name: string;
  /** The steps of its group that must end first. */
  needs: string[];
  /** The steps, anywhere, whose results it reads. */
  uses: string[];
  /** Whether `if` is tested once, or for each item. */
  condition?: 'step' | 'item';
  fansOut: boolean;
  /** How many items may be under way at once. */
  width: number;
  /** Set if it has an `until`. */
  maxRounds?: number;
  failFast: boolean;
  /** It comes before `--from`, so its earlier output is used as it is. */
  adopted?: boolean;
  steps?: StepOutline[];
}

/** A task's position in the run: the results that it can read, its rounds and its items. */
export interface StepScope {
  steps: Receipts;
  /** The round before this one. */
  last?: Receipts;
  /** One for each enclosing `until`, outermost first. */
  rounds: number[];
  /** One for each enclosing `for_each`, outermost first. */
  items: { list: Hash; index: number }[];
}

export interface ItemList {
  list: Hash;
  count: number;
}

/** The items from `from` up to, but not including, `to`. */
export interface Batch {
  step: StepOutline;
  scope: StepScope;
  list: Hash;
  from: number;
  to: number;
}

/** The work itself. Arguments and answers are small and plain JSON. A failure is reported, and never thrown. */
export interface Tasks {
  /** Does a step once: asks its roles, runs its command, or asks a person. */
  perform(step: string, scope: StepScope): Promise<Receipt>;
  adopt(step: string): Promise<Receipt>;
  test(step: string, which: 'if' | 'until', scope: StepScope): Promise<boolean | Receipt>;
  list(step: string, scope: StepScope): Promise<ItemList | Receipt>;
  /** Joins the results of a step's items into one. */
  gather(step: string, scope: StepScope, list: Hash, parts: Receipt[]): Promise<Hash | Receipt>;
  /** Reports that `until` was never met. */
  exhaust(step: string, scope: StepScope): Promise<void>;
  begin(step: string, scope: StepScope): Promise<void>;
  finish(step: string, scope: StepScope, receipt: Receipt): Promise<void>;
}

/** What the scheduler runs on. */
export interface PipelineEngine {
  tasks: Tasks;
  /** Calls `runItems` on the batch, here or in parts on other workers, and then `joinItems`. */
  spread(batch: Batch): Promise<Receipts>;
  cancel(): void;
  cancelled(): boolean;
}

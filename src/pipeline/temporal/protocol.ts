// All that enters Temporal's history: names of steps, roles and models, hashes, numbers and statuses.
import type { Batch, Hash, Receipts, Tasks } from '../schedule/types.ts';
import type { Spending } from '../task/run-context.ts';

export const APPROVAL_SIGNAL = 'approval';
export const LIMITS_UPDATE = 'limits';

/** Tells a worker where to find a run. */
export interface RunLocator {
  run: string;
  request: Hash;
  /** The project, on a shared disk. Absent if the run is in a bucket. */
  folder?: string;
}

/** A pass is one walk through the pipeline, and one execution of its workflow. */
export interface Pass extends RunLocator {
  pass: string;
}

export const workflowIdOf = (run: string): string => `tiller-${run}`;
export const limiterIdOf = ({ run, pass }: Pass): string => `${workflowIdOf(run)}/${pass}/limits`;

/** `name` tells the fan-out from all others of the run. */
export type NamedBatch = Batch & { name: string };

export interface Work extends Tasks {
  /** Begins a pass, and returns what each budget's owner has spent before it. */
  open(): Promise<Record<string, Spending>>;
  /** Works through some items, one at a time. Their receipts stay in the store. */
  items(batch: NamedBatch): Promise<void>;
  join(batch: NamedBatch): Promise<Receipts>;
  /** With no receipts, the pass was cancelled from outside. */
  close(mayWait: boolean, receipts?: Receipts): Promise<'over' | 'waiting' | 'answered'>;
}

/** One attempt at one call of `Work`. */
export interface Assignment extends Pass {
  id: string;
  name: keyof Work;
  args: unknown[];
  /** How many batches of its fan-out may run at once, or 1. */
  lanes: number;
  /** A worker reads the store before it starts on a new value of this. Batches that run side by side share one. */
  revision: string;
  /** The run has been cancelled, so nothing more should be started. */
  cancelled: boolean;
}

export interface ActivityReply extends Pick<Assignment, 'cancelled'> {
  value: unknown;
  /** It met an approval that has no answer yet. */
  asks: boolean;
}

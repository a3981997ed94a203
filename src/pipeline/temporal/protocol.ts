// The types that enter Temporal's history. They hold only names of steps, hashes, counts and statuses.
import type { Batch, Receipts, StepOutline, Tasks } from '../schedule/types.ts';

export const WORKFLOW = 'tillerRun';
export const APPROVAL_SIGNAL = 'approval';

/** Tells a worker where to find a run. */
export interface RunLocator {
  run: string;
  /** The project, on a shared disk. Absent if the run is in a bucket. */
  folder?: string;
}

export interface RunArguments {
  ticket: RunLocator;
  outline: StepOutline[];
}

/** A pass is one walk through the pipeline, and one execution of the workflow. */
export interface Pass extends RunLocator {
  pass: string;
}

/** `name` identifies the fan-out within its pass. */
export interface NamedBatch extends Batch {
  name: string;
}

export interface Work extends Tasks {
  open(): Promise<void>;
  /** Works through some items, one at a time. Their receipts stay in the store. */
  items(batch: NamedBatch): Promise<void>;
  join(batch: NamedBatch): Promise<Receipts>;
  cancel(): Promise<void>;
  /** True if the run now waits for an approval. With no receipts, it was cancelled from outside. */
  close(receipts?: Receipts): Promise<boolean>;
}

export interface ActivityReply {
  value: unknown;
  /** The run has been cancelled, so no more should be started. */
  cancelled: boolean;
}

export type Activities = Record<keyof Work, (pass: Pass, ...args: never[]) => Promise<ActivityReply>>;

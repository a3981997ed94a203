import { TillerError } from '../../system/errors.ts';
import type { Plan } from '../format/plan.ts';
import type { RunStart } from '../local/journal.ts';
import type { Site, Spending } from '../task/site.ts';
import type { Shelf } from './shelf.ts';

/** Covers the order, the log and the workflow's arguments. */
export const VERSION = 1;
export const ORDER = 'order';

/** What the workers are asked to do. */
export interface Order {
  version: number;
  plan: Plan;
  /** The name of the YAML file, in the plan's folder. */
  file: string;
  run: Site['run'];
  start: RunStart;
  /** By a budget's owner: what the runs that this one resumes have spent. */
  spent: Record<string, Spending | undefined>;
  flags: { model?: string; thinking?: string; auto?: boolean };
}

export async function placeOrder(shelf: Shelf, order: Order): Promise<void> {
  shelf.prepare();
  await shelf.create(ORDER, JSON.stringify(order));
  if (await shelf.create(ORDER, '')) {
    throw new TillerError('This store ignores `If-None-Match`, without which workers would overwrite each other.');
  }
}

export async function readOrder(shelf: Shelf): Promise<Order | undefined> {
  const text = await shelf.read(ORDER);
  const order: Order | undefined = text ? JSON.parse(text) : undefined;
  if (order && order.version !== VERSION) throw new TillerError('Another version of Tiller started this run.');
  return order;
}

// Deterministic: it does no I/O, reads no clock and imports nothing but types, so that any engine can replay it.
import type { Batch, PipelineEngine, Receipt, Receipts, Status, StepOutline, StepScope } from './types.ts';

/** The first of these that any part has is the status of the whole. */
const WORST_FIRST: Status[] = ['cancelled', 'paused', 'planned', 'failed', 'refused', 'blocked'];

export const emptyReceipt = (status: Status): Receipt => ({ status, ok: false });

const blocks = ({ status, result }: Receipt): boolean => !result && status !== 'skipped' && status !== 'done';

/** The status of several parts together. It is not `usable` if a part is unfinished, or if none gave a result. */
export function combineReceipts(parts: Receipt[]): { status: Status; ok: boolean; usable: boolean } {
  const status = WORST_FIRST.find((worst) => parts.some((part) => part.status === worst)) ?? 'done';
  const unfinished = status === 'cancelled' || status === 'paused' || status === 'planned';
  return {
    status,
    ok: parts.every((part) => part.ok || part.status === 'skipped'),
    usable: status === 'done' || (!unfinished && parts.some((part) => part.result)),
  };
}

/** A step and all within it, innermost first. */
const withDescendants = (step: StepOutline): StepOutline[] => [...(step.steps ?? []).flatMap(withDescendants), step];

const allAs = (step: StepOutline, receipt: Receipt): Receipts =>
  Object.fromEntries(withDescendants(step).map(({ name }) => [name, receipt]));

/** A task is told only of the steps that it reads, so that what is passed does not grow with the pipeline. */
function narrow({ uses }: StepOutline, scope: StepScope): StepScope {
  const pick = (from: Receipts): Receipts =>
    Object.fromEntries(uses.flatMap((name) => (from[name] ? [[name, from[name]]] : [])));
  return { ...scope, steps: pick(scope.steps), last: scope.last && pick(scope.last) };
}

function cancelOnFailure(engine: PipelineEngine, step: StepOutline, receipt: Receipt): Receipt {
  if (step.failFast && receipt.status === 'failed') engine.cancel();
  return receipt;
}

async function runOnce(engine: PipelineEngine, step: StepOutline, scope: StepScope): Promise<Receipts> {
  if (engine.cancelled()) return allAs(step, emptyReceipt('cancelled'));
  if (!step.steps) {
    const { tasks } = engine;
    const receipt = await (step.adopted ? tasks.adopt(step.name) : tasks.perform(step.name, narrow(step, scope)));
    return { [step.name]: cancelOnFailure(engine, step, receipt) };
  }
  const inner = await runSteps(engine, step.steps, scope);
  const parts = step.steps.map(({ name }) => inner[name] as Receipt);
  const { status, ok, usable } = combineReceipts(parts);
  const result = usable && !parts.some(blocks) ? parts.findLast((part) => part.result)?.result : undefined;
  return { ...inner, [step.name]: { status, ok, result } };
}

async function runRounds(engine: PipelineEngine, step: StepOutline, scope: StepScope): Promise<Receipts> {
  if (!step.maxRounds) return runOnce(engine, step, scope);
  let last: Receipts | undefined;
  for (let round = 1; ; round++) {
    const now = { ...scope, last, rounds: [...scope.rounds, round] };
    last = await runOnce(engine, step, now);
    const own = last[step.name] as Receipt;
    if (own.status !== 'done') return last;
    const after = narrow(step, { ...now, steps: { ...scope.steps, ...last } });
    const met = await engine.tasks.test(step.name, 'until', after);
    if (met === true) return { ...last, [step.name]: { ...own, ok: true } };
    if (met === false && round < step.maxRounds) continue;
    if (met === false) await engine.tasks.exhaust(step.name, after);
    return { ...last, [step.name]: cancelOnFailure(engine, step, met || emptyReceipt('failed')) };
  }
}

/** The receipt that stands in for the step, if its `if` keeps it from running. */
async function unmet(engine: PipelineEngine, step: StepOutline, scope: StepScope): Promise<Receipt | undefined> {
  const met = await engine.tasks.test(step.name, 'if', narrow(step, scope));
  return met === true ? undefined : cancelOnFailure(engine, step, met || emptyReceipt('skipped'));
}

/** Runs a batch of items, a few at a time. The receipts are in the items' order. */
export async function runItems(engine: PipelineEngine, { step, scope, list, from, to }: Batch): Promise<Receipts[]> {
  const receipts: Receipts[] = new Array(to - from);
  let next = from;
  async function work(): Promise<void> {
    while (next < to) {
      const index = next++;
      const own = { ...scope, items: [...scope.items, { list, index }] };
      const instead = step.condition === 'item' ? await unmet(engine, step, own) : undefined;
      receipts[index - from] = instead ? allAs(step, instead) : await runRounds(engine, step, own);
    }
  }
  await Promise.all(Array.from({ length: Math.min(step.width, to - from) }, work));
  return receipts;
}

async function fanOut(engine: PipelineEngine, step: StepOutline, scope: StepScope): Promise<Receipts> {
  const listed = await engine.tasks.list(step.name, narrow(step, scope));
  if ('status' in listed) return allAs(step, cancelOnFailure(engine, step, listed));
  const { list, count } = listed;
  return engine.spread({ step, scope: step.steps ? scope : narrow(step, scope), list, from: 0, to: count });
}

/** The receipts of a fan-out, from those of all its items. */
export async function joinItems(
  engine: PipelineEngine,
  { step, scope, list }: Batch,
  items: Receipts[],
): Promise<Receipts> {
  const receipts: Receipts = {};
  for (const member of withDescendants(step)) {
    const parts = items.map((item) => item[member.name] as Receipt);
    const { status, ok, usable } = combineReceipts(parts);
    const result = usable ? await engine.tasks.gather(member.name, narrow(member, scope), list, parts) : undefined;
    receipts[member.name] =
      typeof result === 'object' ? cancelOnFailure(engine, member, result) : { status, ok, result };
  }
  return receipts;
}

async function runStep(engine: PipelineEngine, step: StepOutline, scope: StepScope): Promise<Receipts> {
  let instead: Receipt | undefined;
  if (engine.cancelled()) instead = emptyReceipt('cancelled');
  else if (step.needs.some((name) => blocks(scope.steps[name] as Receipt))) instead = emptyReceipt('blocked');
  else if (step.condition === 'step') instead = await unmet(engine, step, scope);

  // Within a fan-out a step begins and finishes once, for all the items.
  const announced = scope.items.length ? [] : instead || step.fansOut ? withDescendants(step) : [step];
  const place = { ...scope, steps: {}, last: undefined };
  if (!instead) for (const { name } of announced) await engine.tasks.begin(name, place);
  const receipts = instead ? allAs(step, instead) : await (step.fansOut ? fanOut : runRounds)(engine, step, scope);
  for (const { name } of announced) await engine.tasks.finish(name, place, receipts[name] as Receipt);
  return receipts;
}

/** Runs each step as soon as those that it needs have ended. There must be no cycle among them. */
export async function runSteps(
  engine: PipelineEngine,
  steps: StepOutline[],
  outer: StepScope = { steps: {}, rounds: [], items: [] },
): Promise<Receipts> {
  const scope = { ...outer, steps: { ...outer.steps } };
  const receipts: Receipts = {};
  const ends = new Map<string, () => void>();
  const ended = new Map(steps.map(({ name }) => [name, new Promise<void>((resolve) => ends.set(name, resolve))]));
  await Promise.all(
    steps.map(async (step) => {
      await Promise.all(step.needs.map((name) => ended.get(name)));
      const own = await runStep(engine, step, scope);
      Object.assign(scope.steps, own);
      Object.assign(receipts, own);
      ends.get(step.name)?.();
    }),
  );
  return receipts;
}

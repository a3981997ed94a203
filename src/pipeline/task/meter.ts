import { type Model, ModelError, type ModelEvent, type ModelRequest, type Usage } from '../../model/types.ts';
import { count, estimateTokens, formatDollars, formatNumber } from '../../system/text.ts';
import type { StepRole } from '../format/plan.ts';
import type { BudgetUse, CallClaim, Grant, RoleModel, RunContext, Spending } from './run-context.ts';
import { Halt } from './stop.ts';

/** With a budget every reply needs a limit. This range is used where no `max_tokens` is set. */
export const OPEN_OUTPUT = { least: 256, most: 4096 };
/** Generous room for what a provider wraps around each message. */
export const FRAMING_TOKENS = 16;
const IMAGE_TOKENS = 5000;
const DEFAULT_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;

/** What a task's calls have used. */
export interface Tally {
  usage: Usage;
  calls: number;
}

function claimFor({ id, rate, price }: RoleModel, stepRole: StepRole, request: ModelRequest): CallClaim {
  const { system, messages, tools, schema, maxTokens } = request;
  const counted = stepRole.budgets.length > 0 || rate?.tpm !== undefined;
  const sent = counted
    ? JSON.stringify([system, messages, tools, schema], (key, value) => (key === 'images' ? undefined : value))
    : '';
  const images = messages.flatMap((message) => ('images' in message && message.images) || []).length;
  const extra = FRAMING_TOKENS * (messages.length + 1) + IMAGE_TOKENS * images;
  return {
    model: id,
    rate,
    slots: stepRole.slots,
    budgets: stepRole.budgets,
    // No tokenizer makes more tokens than there are bytes.
    input: { likely: estimateTokens(sent), most: Buffer.byteLength(sent) + extra },
    output: maxTokens ? { least: maxTokens, most: maxTokens } : OPEN_OUTPUT,
    price: { input: (price?.input ?? 0) / 1e6, output: (price?.output ?? 0) / 1e6 },
  };
}

/** Adds a call's usage to the tally, and returns what it cost. Undefined if the provider reported no tokens. */
function addUsage(tally: Tally, { price }: CallClaim, reported: Usage | undefined): Spending | undefined {
  const { input = 0, output = 0, cost = Number.NaN } = reported ?? {};
  const { usage } = tally;
  tally.usage = { input: usage.input + input, output: usage.output + output, cost: (usage.cost ?? 0) + cost };
  const usd = Number.isFinite(cost) ? cost : input * price.input + output * price.output;
  return input || output ? { tokens: input + output, usd } : undefined;
}

function pauseAfter(error: unknown): number {
  if (!(error instanceof ModelError) || error.kind !== 'transient') return 0;
  return Math.min(LONGEST_PAUSE_MS, error.retryAfterMs ?? (error.httpStatus === 429 ? DEFAULT_PAUSE_MS : 0));
}

function outOfBudget({ budget, spent }: BudgetUse): Halt {
  const uses = [
    budget.usd !== undefined && `${formatDollars(spent.usd)} of its ${formatDollars(budget.usd)}`,
    budget.tokens !== undefined && `${formatNumber(spent.tokens)} of its ${count(budget.tokens, 'token')}`,
  ];
  const message = `The budget of ${budget.owner} has ${uses.filter(Boolean).join(' and ')} spent, and the rest can't cover the most that another call may cost.`;
  return new Halt('paused', `${message} Raise it, and run again to resume.`, 'budget');
}

/** Pauses the run if a reply was cut off because a budget had lowered its limit. */
function checkNotCutByBudget(event: ModelEvent, { loweredBy, reserved }: Grant, used: Spending = reserved): void {
  if (event.type !== 'finish' || event.reason !== 'length' || !loweredBy) return;
  const { budget, spent } = loweredBy;
  throw outOfBudget({ budget, spent: { tokens: spent.tokens + used.tokens, usd: spent.usd + used.usd } });
}

/** Wraps a model so that each request first reserves its share of the limits, and is then counted. */
export function metered(ctx: RunContext, stepRole: StepRole, model: Model, tally: Tally, onStart: () => void): Model {
  async function reserve(request: ModelRequest, signal: AbortSignal): Promise<Grant> {
    const grant = await ctx.limits.reserve(claimFor(ctx.models[stepRole.role] as RoleModel, stepRole, request), signal);
    if ('exhausted' in grant) throw outOfBudget(grant.exhausted);
    if (!tally.calls++) onStart();
    return grant;
  }
  async function* stream(request: ModelRequest, signal: AbortSignal): AsyncGenerator<ModelEvent> {
    const grant = await reserve(request, signal);
    const limited = stepRole.budgets.length ? { ...request, maxTokens: grant.outputTokens } : request;
    let used: Spending | undefined;
    let received = false;
    let pauseMs = 0;
    try {
      for await (const event of model.stream(limited, signal)) {
        received = true;
        if (event.type === 'finish') used = addUsage(tally, grant.claim, event.usage);
        checkNotCutByBudget(event, grant, used);
        yield event;
      }
    } catch (error) {
      if (!received && !signal.aborted) used = { tokens: 0, usd: 0 };
      pauseMs = pauseAfter(error);
      throw error;
    } finally {
      // A call that breaks off, or reports no usage, may have cost all that was reserved.
      await ctx.limits.settle(grant, used ?? grant.reserved, pauseMs);
    }
  }
  return { id: model.id, small: model.small, canEdit: model.canEdit, contextTokens: model.contextTokens, stream };
}

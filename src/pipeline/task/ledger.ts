import type { BudgetUse, CallClaim, Grant, Spending } from './run-context.ts';

const MINUTE_MS = 60_000;

interface Account {
  /** What has been spent, with all that is reserved for calls under way. */
  committed: Spending;
  /** How many are under way. */
  calls: number;
}

interface Traffic {
  pausedUntil: number;
  /** The requests of the last minute, oldest first. */
  recent: { time: number; tokens: number }[];
}

const costOf = ({ input, price }: CallClaim, output: number): Spending => ({
  tokens: input.most + output,
  usd: input.most * price.input + output * price.output,
});

/** How many tokens of output a budget can still pay for. */
function affordable(
  claim: CallClaim,
  { tokens = Infinity, usd = Infinity }: Partial<Spending>,
  spent: Spending,
): number {
  const input = costOf(claim, 0);
  const dollars = usd - spent.usd - input.usd;
  const byPrice = dollars < 0 ? 0 : claim.price.output ? dollars / claim.price.output : Infinity;
  return Math.floor(Math.min(tokens - spent.tokens - input.tokens, byPrice));
}

function add(total: Spending, more: Spending, sign: 1 | -1): void {
  total.tokens += sign * more.tokens;
  total.usd += sign * more.usd;
}

/** Providers count the output limit against a minute's tokens, where one is set. */
const rateTokens = ({ input, output }: CallClaim): number => input.likely + output.least;

function waitFor(claim: CallClaim, { pausedUntil, recent }: Traffic, now: number): number {
  const { rpm = Infinity, tpm } = claim.rate ?? {};
  const overTokens = tpm && recent.reduce((sum, { tokens }) => sum + tokens, rateTokens(claim)) > tpm;
  const full = recent[0] && (recent.length >= rpm || overTokens) ? recent[0].time + MINUTE_MS : 0;
  return Math.max(pausedUntil, full) - now;
}

export type LimitDecision = Grant | { exhausted: BudgetUse } | { waitMs: number };

/** Plain JSON: by a budget's owner, by model, and by the name of a limit on concurrency. */
export interface LedgerState {
  accounts: Record<string, Account>;
  traffic: Record<string, Traffic>;
  busy: Record<string, number>;
}

export const emptyLedger = (): LedgerState => ({ accounts: {}, traffic: {}, busy: {} });

/** Accounts for a run's limits. It reads no clock, so any engine can replay it. */
export interface Ledger {
  /** What each budget's owner has spent or reserved. */
  spent(owner: string): Spending;
  /** With a `waitMs` of 0 or less, the claim waits for a call to end. */
  take(claim: CallClaim, now: number): LimitDecision;
  settle(grant: Grant, used: Spending, pauseMs: number, now: number): void;
}

/** The note that carries a budget's spending over to a run that resumes. */
export const spendingNote = (series: string, owner: string): string => `spent ${series} ${owner}`;

/** The note may have come with an untrusted project, so a negative amount must not enlarge a budget. */
export function carriedOver(note: Spending | undefined): Spending {
  const spent = (amount: unknown): number => Math.max(0, Number(amount) || 0);
  return { tokens: spent(note?.tokens), usd: spent(note?.usd) };
}

export function openLedger(before: (owner: string) => Spending | undefined, state = emptyLedger()): Ledger {
  const { accounts, traffic, busy } = state;
  const trafficOf = ({ model }: CallClaim): Traffic => (traffic[`model ${model}`] ??= { pausedUntil: 0, recent: [] });
  const accountOf = ({ owner }: { owner: string }): Account =>
    (accounts[owner] ??= { committed: carriedOver(before(owner)), calls: 0 });
  const useOf = (budget: BudgetUse['budget']): BudgetUse => ({ budget, spent: { ...accountOf(budget).committed } });

  function consider(claim: CallClaim, now: number): LimitDecision {
    const { budgets, slots, output } = claim;
    const held = budgets.map(accountOf);
    const room = budgets.map((budget, index) => affordable(claim, budget, (held[index] as Account).committed));
    // Running calls give back part of what they reserved, so a budget is exhausted only when none is running.
    const spent = budgets.find((_, index) => !held[index]?.calls && (room[index] as number) < output.least);
    if (spent) return { exhausted: useOf(spent) };
    const short = held.some(({ calls }, index) => calls && (room[index] as number) < output.most);
    const waitMs = waitFor(claim, trafficOf(claim), now);
    if (short || waitMs > 0 || (busy[slots.name] ?? 0) >= slots.most) return { waitMs };
    const outputTokens = Math.min(output.most, ...room);
    const tightest = outputTokens < output.most ? budgets[room.indexOf(outputTokens)] : undefined;
    return { claim, outputTokens, reserved: costOf(claim, outputTokens), loweredBy: tightest && useOf(tightest) };
  }

  return {
    spent: (owner) => accountOf({ owner }).committed,
    take(claim, now) {
      const { recent } = trafficOf(claim);
      while (recent[0] && recent[0].time <= now - MINUTE_MS) recent.shift();
      const decision = consider(claim, now);
      if (!('reserved' in decision)) return decision;
      busy[claim.slots.name] = (busy[claim.slots.name] ?? 0) + 1;
      if (claim.rate) recent.push({ time: now, tokens: rateTokens(claim) });
      for (const account of claim.budgets.map(accountOf)) {
        account.calls++;
        add(account.committed, decision.reserved, 1);
      }
      return decision;
    },
    settle({ claim, reserved }, used, pauseMs, now) {
      const own = trafficOf(claim);
      if (pauseMs) own.pausedUntil = Math.max(own.pausedUntil, now + pauseMs);
      const beyond = used.tokens - rateTokens(claim);
      const latest = own.recent.at(-1);
      if (latest && beyond > 0) latest.tokens += beyond;
      for (const account of claim.budgets.map(accountOf)) {
        account.calls--;
        add(account.committed, reserved, -1);
        add(account.committed, used, 1);
      }
      busy[claim.slots.name] = (busy[claim.slots.name] ?? 1) - 1;
    },
  };
}

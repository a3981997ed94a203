import { type Claim, type Grant, type Limits, memoized, type Spending, type Store } from '../task/site.ts';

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

const costOf = ({ input, price }: Claim, output: number): Spending => ({
  tokens: input.most + output,
  usd: input.most * price.input + output * price.output,
});

/** How many tokens of output a budget can still pay for. */
function affordable(claim: Claim, { tokens = Infinity, usd = Infinity }: Partial<Spending>, spent: Spending): number {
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
const rateTokens = ({ input, output }: Claim): number => input.likely + output.least;

function waitFor(claim: Claim, { pausedUntil, recent }: Traffic, now: number): number {
  while (recent[0] && recent[0].time <= now - MINUTE_MS) recent.shift();
  const { rpm = Infinity, tpm } = claim.rate ?? {};
  const overTokens = tpm && recent.reduce((sum, { tokens }) => sum + tokens, rateTokens(claim)) > tpm;
  const full = recent[0] && (recent.length >= rpm || overTokens) ? recent[0].time + MINUTE_MS : 0;
  return Math.max(pausedUntil, full) - now;
}

/**
 * The limits of a run in one process. Spending is remembered under `series` before a call is made, so a budget holds
 * through crashes and resumes.
 */
export function localLimits(store: Store, series: string): Limits {
  const accounts = new Map<string, Promise<Account>>();
  const traffic = new Map<string, Traffic>();
  const busy = new Map<string, number>();
  const waiting = new Set<() => void>();
  const noteFor = (owner: string): string => `spent ${series} ${owner}`;
  const trafficOf = ({ model }: Claim): Traffic => memoized(traffic, model, () => ({ pausedUntil: 0, recent: [] }));

  const accountsOf = ({ budgets }: Claim): Promise<Account[]> =>
    Promise.all(
      budgets.map(({ owner }) =>
        memoized(accounts, owner, async () => ({
          committed: (await store.recall<Spending>(noteFor(owner))) ?? { tokens: 0, usd: 0 },
          calls: 0,
        })),
      ),
    );

  async function save({ budgets }: Claim, held: Account[]): Promise<void> {
    for (const [index, { owner }] of budgets.entries())
      await store.remember(noteFor(owner), (held[index] as Account).committed);
  }

  function change(signal: AbortSignal, ms: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        waiting.delete(wake);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const timer = ms > 0 ? setTimeout(wake, ms) : undefined;
      waiting.add(wake);
      signal.addEventListener('abort', wake);
    });
  }

  return {
    async reserve(claim, signal) {
      const { budgets, slots, output } = claim;
      const held = await accountsOf(claim);
      for (;;) {
        signal.throwIfAborted();
        const room = budgets.map((budget, index) => affordable(claim, budget, (held[index] as Account).committed));
        // Calls under way will give back part of what they reserved, so a budget is out only when it has none.
        const spent = budgets.find((_, index) => !held[index]?.calls && (room[index] as number) < output.least);
        if (spent) return { exhausted: spent.owner };
        const short = held.some(({ calls }, index) => calls && (room[index] as number) < output.most);
        const waitMs = waitFor(claim, trafficOf(claim), Date.now());
        const inUse = busy.get(slots.name) ?? 0;
        if (short || waitMs > 0 || inUse >= slots.most) {
          await change(signal, waitMs);
          continue;
        }
        const outputTokens = Math.min(output.most, ...room);
        const grant: Grant = { claim, outputTokens, reserved: costOf(claim, outputTokens) };
        busy.set(slots.name, inUse + 1);
        if (claim.rate) trafficOf(claim).recent.push({ time: Date.now(), tokens: rateTokens(claim) });
        for (const account of held) {
          account.calls++;
          add(account.committed, grant.reserved, 1);
        }
        await save(claim, held);
        return grant;
      }
    },
    async settle({ claim, reserved }, used, pauseMs) {
      const own = trafficOf(claim);
      if (pauseMs) own.pausedUntil = Math.max(own.pausedUntil, Date.now() + pauseMs);
      const beyond = used.tokens - rateTokens(claim);
      const latest = own.recent.at(-1);
      if (latest && beyond > 0) latest.tokens += beyond;
      const held = await accountsOf(claim);
      for (const account of held) {
        account.calls--;
        add(account.committed, reserved, -1);
        add(account.committed, used, 1);
      }
      busy.set(claim.slots.name, (busy.get(claim.slots.name) ?? 1) - 1);
      for (const wake of [...waiting]) wake();
      await save(claim, held);
    },
  };
}

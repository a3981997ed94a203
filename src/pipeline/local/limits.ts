import { makeBell } from '../task/bell.ts';
import { openLedger, spendingNote } from '../task/ledger.ts';
import type { Claim, Limits, Spending, Store } from '../task/site.ts';

/**
 * The limits of a run in one process. Spending is remembered under `series` before a call is made, so a budget holds
 * through crashes and resumes.
 */
export function localLimits(store: Store, series: string): Limits {
  const before = new Map<string, Spending | undefined>();
  const ledger = openLedger((owner) => before.get(owner));
  const bell = makeBell();

  async function save({ budgets }: Claim): Promise<void> {
    for (const { owner } of budgets) await store.remember(spendingNote(series, owner), ledger.spent(owner));
  }

  return {
    async reserve(claim, signal) {
      for (const { owner } of claim.budgets) {
        if (!before.has(owner)) before.set(owner, await store.recall(spendingNote(series, owner)));
      }
      for (;;) {
        signal.throwIfAborted();
        const ruling = ledger.take(claim, Date.now());
        if ('reserved' in ruling) await save(claim);
        if (!('waitMs' in ruling)) return ruling;
        await bell.wait(signal, ruling.waitMs);
      }
    },
    async settle(grant, used, pauseMs) {
      ledger.settle(grant, used, pauseMs, Date.now());
      bell.ring();
      await save(grant.claim);
    },
  };
}

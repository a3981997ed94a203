import { openLedger, spendingNote } from '../task/ledger.ts';
import { createNotifier } from '../task/notifier.ts';
import type { CallClaim, Limits, Spending, Store } from '../task/run-context.ts';

/**
 * The limits of a run in one process. Spending is remembered under `series` before a call is made, so a budget holds
 * through crashes and resumes.
 */
export function localLimits(store: Store, series: string): Limits {
  const before = new Map<string, Spending | undefined>();
  const ledger = openLedger((owner) => before.get(owner));
  const notifier = createNotifier();

  async function save({ budgets }: CallClaim): Promise<void> {
    for (const { owner } of budgets) await store.remember(spendingNote(series, owner), ledger.spent(owner));
  }

  return {
    async reserve(claim, signal) {
      for (const { owner } of claim.budgets) {
        if (!before.has(owner)) before.set(owner, await store.recall(spendingNote(series, owner)));
      }
      for (;;) {
        signal.throwIfAborted();
        const decision = ledger.take(claim, Date.now());
        if ('reserved' in decision) await save(claim);
        if (!('waitMs' in decision)) return decision;
        await notifier.wait(signal, decision.waitMs);
      }
    },
    async settle(grant, used, pauseMs) {
      ledger.settle(grant, used, pauseMs, Date.now());
      notifier.notifyAll();
      await save(grant.claim);
    },
  };
}

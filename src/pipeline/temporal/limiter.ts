// The limits that a run's workers share. It is pure, and runs in a workflow of its own.
import { type LedgerState, type LimitDecision, openLedger } from '../task/ledger.ts';
import type { CallClaim, Grant, Spending } from '../task/run-context.ts';

/** `by` and `who` name an assignment. A request may arrive twice. */
export type LimitRequest =
  | { type: 'reserve'; id: string; by: string; claim: CallClaim }
  | { type: 'settle'; id: string; used: Spending; pauseMs: number }
  | { type: 'lost'; who: string };

/** Plain JSON. `before` is what each budget's owner had spent at the start. */
export interface LimiterState {
  before: Record<string, Spending | undefined>;
  ledger: LedgerState;
  grants: Record<string, { by: string; grant: Grant }>;
}

export function decide(state: LimiterState, request: LimitRequest, now: number): LimitDecision | undefined {
  const { grants } = state;
  const ledger = openLedger((owner) => state.before[owner], state.ledger);
  if (request.type === 'reserve') {
    const decision = grants[request.id]?.grant ?? ledger.take(request.claim, now);
    if ('reserved' in decision) grants[request.id] = { by: request.by, grant: decision };
    return decision;
  }
  for (const [id, { by, grant }] of Object.entries(grants)) {
    if (request.type === 'lost' ? by !== request.who : id !== request.id) continue;
    // A call that was lost with its worker may have cost all that was reserved.
    const { used, pauseMs } = request.type === 'settle' ? request : { used: grant.reserved, pauseMs: 0 };
    ledger.settle(grant, used, pauseMs, now);
    delete grants[id];
  }
}

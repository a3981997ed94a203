// The limits that a run's workers share. It is pure, and runs in a workflow of its own.
import { type Ledger, type LedgerState, type LimitDecision, openLedger } from '../task/ledger.ts';
import type { CallClaim, Grant, Spending } from '../task/run-context.ts';

const MAX_LOST = 2000;

type Reservation = { type: 'reserve'; id: string; by: string; claim: CallClaim };

/** `by` and `who` name an assignment. A request may arrive twice. */
export type LimitRequest =
  Reservation | { type: 'settle'; id: string; used: Spending; pauseMs: number } | { type: 'lost'; who: string };

/** Plain JSON. `before` is what each budget's owner had spent at the start. */
export interface LimiterState {
  before: Record<string, Spending | undefined>;
  ledger: LedgerState;
  grants: Record<string, { by: string; grant: Grant }>;
  /** The latest assignments that were given up. A late request of theirs gets nothing, since it would never be settled. */
  lost?: string[];
}

function reserve(state: LimiterState, ledger: Ledger, { id, by, claim }: Reservation, now: number): LimitDecision {
  if (state.lost?.includes(by)) return { waitMs: 0 };
  const decision = state.grants[id]?.grant ?? ledger.take(claim, now);
  if ('reserved' in decision) state.grants[id] = { by, grant: decision };
  return decision;
}

export function decide(state: LimiterState, request: LimitRequest, now: number): LimitDecision | undefined {
  const { grants } = state;
  const ledger = openLedger((owner) => state.before[owner], state.ledger);
  if (request.type === 'reserve') return reserve(state, ledger, request, now);
  if (request.type === 'lost') state.lost &&= [...state.lost.slice(-MAX_LOST), request.who];
  // A call that was lost with its worker may have cost all that was reserved.
  for (const [id, { by, grant }] of Object.entries(grants)) {
    if (request.type === 'settle' && id === request.id) ledger.settle(grant, request.used, request.pauseMs, now);
    else if (request.type === 'lost' && by === request.who) ledger.settle(grant, grant.reserved, 0, now);
    else continue;
    delete grants[id];
  }
}

import type { Usage } from '../../model/types.ts';
import { estimateTokens } from '../../system/text.ts';
import type { Seat } from '../format/plan.ts';
import type { Site } from './site.ts';

/** A guess at the length of an answer, and so also of an input that an earlier step has yet to write. */
export const TYPICAL_TOKENS = 800;

export function likelyUsage({ plan, models }: Site, seat: Seat, sent: number): Usage {
  const input = sent + estimateTokens(plan.roles[seat.role]?.system ?? '');
  const output = Math.min(seat.maxTokens ?? TYPICAL_TOKENS, TYPICAL_TOKENS);
  const price = models[seat.role]?.price;
  return { input, output, cost: price ? (input * price.input + output * price.output) / 1e6 : Number.NaN };
}

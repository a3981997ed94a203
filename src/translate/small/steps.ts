import type { Reading } from '../reading/read.ts';
import { WEIGHT } from '../reading/token.ts';
import { type Candidate, leftOut } from '../recipes/match.ts';
import { type Rules, refersBack } from './follow.ts';

const BREAK = /,? (?:and )?then |[,;] and |; |，?(?:然后|接着|之后再)|，再|；/g;

const isSound = (candidate: Candidate | undefined): candidate is Candidate =>
  Boolean(candidate?.changes) && !candidate?.unused.some(({ weight }) => weight >= WEIGHT.firm);

/** The recipes that fit a request, led by two in a row where it asks for two changes and no one recipe covers both. */
export function withSteps({ read, fit }: Rules, reading: Reading): Candidate[] {
  const candidates = fit(reading);
  if (candidates[0] && !leftOut(candidates[0]).length) return candidates;
  for (const { index, 0: mark } of reading.request.matchAll(BREAK)) {
    const later = read(reading.request.slice(index + mark.length));
    const [[first], [second]] = [fit(read(reading.request.slice(0, index))), fit(later)];
    if (!isSound(first) || !isSound(second) || refersBack(later)) continue;
    const both = {
      command: `${first.command} && ${second.command}`,
      effect: `${first.effect} ${second.effect}`,
      unused: [...first.unused, ...second.unused],
      strength: first.strength + second.strength,
      score: first.score + second.score,
    };
    return [{ ...second, ...both }];
  }
  return candidates;
}

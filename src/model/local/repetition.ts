const MAX_PERIOD = 160;
const MIN_ROUNDS = 4;
/** A short pattern, such as a rule of dashes, may rightly come more often than a long one. */
const MIN_TOKENS = 96;

/**
 * Whether the reply has fallen into a loop, which greedy decoding never leaves. A repetition penalty would avoid
 * loops, but it also makes a small model misspell the names and numbers that it should copy.
 */
export function isLooping(tokens: number[]): boolean {
  for (let period = 1; period <= MAX_PERIOD; period++) {
    const start = tokens.length - Math.max(MIN_TOKENS, period * MIN_ROUNDS);
    if (start < 0) break;
    let at = tokens.length - 1;
    while (at >= start + period && tokens[at] === tokens[at - period]) at--;
    if (at < start + period) return true;
  }
  return false;
}

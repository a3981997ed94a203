// Turns the tokens that a model writes into text, and decides where the reply ends.
import type { ModelEvent } from '../types.ts';
import { tokenBytes, type Vocabulary } from './vocabulary.ts';

export type TextEvent = Extract<ModelEvent, { type: 'text' }>;

export interface Reply {
  reason: 'stop' | 'length';
  text: string;
  /** Which of the stop texts ended the reply, if one did. */
  stoppedAt?: string;
  tokenCount: number;
}

interface Limits {
  stop: string[];
  maxTokens: number;
  signal: AbortSignal;
}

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

/** Where the first stop text begins, or else where one might be about to: what comes before is safe to show. */
function findStop(text: string, stops: string[]): { at: number; stop?: string } {
  const hits = stops.map((stop) => ({ at: text.indexOf(stop), stop })).filter(({ at }) => at >= 0);
  const [first] = hits.sort((a, b) => a.at - b.at);
  if (first) return first;
  let at = 0;
  while (at < text.length && !stops.some((stop) => stop.startsWith(text.slice(at)))) at++;
  return { at };
}

/** Yields whole characters, and never a part of a stop text. */
export async function* readReply(
  tokens: AsyncIterable<number>,
  vocabulary: Vocabulary,
  limits: Limits,
): AsyncGenerator<TextEvent, Reply> {
  const decoder = new TextDecoder();
  const written: number[] = [];
  let text = '';
  let held = '';
  let reason: Reply['reason'] = 'stop';
  for await (const token of tokens) {
    limits.signal.throwIfAborted();
    written.push(token);
    held += decoder.decode(tokenBytes(vocabulary, token), { stream: true });
    const { at, stop } = findStop(held, limits.stop);
    if (at > 0) yield { type: 'text', text: held.slice(0, at) };
    text += held.slice(0, at);
    held = held.slice(at);
    if (stop !== undefined) return { reason, text, stoppedAt: stop, tokenCount: written.length };
    if (written.length >= limits.maxTokens || isLooping(written)) {
      reason = 'length';
      break;
    }
  }
  if (held) yield { type: 'text', text: held };
  return { reason, text: text + held, tokenCount: written.length };
}

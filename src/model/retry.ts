import { errorMessage } from '../system/errors.ts';
import { debug } from '../system/log.ts';
import {
  MAX_REPLY_CHARACTERS,
  type Model,
  ModelError,
  type ModelEvent,
  type ModelRequest,
  replyTooLong,
} from './types.ts';

export interface RetryPolicy {
  retries: number;
  /** Whether the caller can discard the text of a failed attempt. One that writes to a pipe can't. */
  canDiscard: boolean;
}

/** Everything since the last `retry` event, if any, is to be discarded. */
export type RetryEvent = { type: 'retry'; reason: string; waitMs: number };

const FIRST_WAIT_MS = 500;
const LONGEST_BACKOFF_MS = 8_000;
const LONGEST_WAIT_MS = 60_000;

function waitBefore(attempt: number, error: ModelError): number {
  const asked = error.retryAfterMs;
  if (asked === undefined)
    return Math.min(LONGEST_BACKOFF_MS, FIRST_WAIT_MS * 2 ** attempt) * (0.5 + Math.random() / 2);
  if (asked <= LONGEST_WAIT_MS) return asked;
  throw new ModelError('fatal', error.message, `The server asks for a wait of ${Math.ceil(asked / 1000)} s.`, asked);
}

function sleep(milliseconds: number, signal: AbortSignal): Promise<void> {
  return process.getBuiltinModule('node:timers/promises').setTimeout(milliseconds, undefined, { signal });
}

const isRetryable = (error: unknown): error is ModelError => error instanceof ModelError && error.kind === 'transient';

/** Like `generate`, for a call that is not a stream. */
export async function retrying<Result>(
  call: () => Promise<Result>,
  retries: number,
  signal: AbortSignal,
): Promise<Result> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      if (!isRetryable(error) || attempt >= retries) throw error;
      await sleep(waitBefore(attempt, error), signal);
    }
  }
}

/** The one way to call a model: logs each request, and tries again after a transient failure. */
export async function* generate(
  model: Model,
  request: ModelRequest,
  policy: RetryPolicy,
  signal: AbortSignal,
): AsyncGenerator<ModelEvent | RetryEvent> {
  for (let attempt = 0; ; attempt++) {
    const started = Date.now();
    let sent = 0;
    let answered = false;
    debug('model', () => `request to ${model.id}: ${JSON.stringify([request.system, ...request.messages])}`);
    try {
      for await (const event of model.stream(request, signal)) {
        if (event.type === 'finish') {
          debug('model', () => `${event.reason} in ${Date.now() - started} ms, tokens ${JSON.stringify(event.usage)}`);
        } else sent += event.text.length;
        answered ||= event.type === 'text';
        if (sent > MAX_REPLY_CHARACTERS) throw replyTooLong();
        yield event;
      }
      return;
    } catch (error) {
      signal.throwIfAborted();
      debug('model', () => `failed in ${Date.now() - started} ms: ${errorMessage(error)}`);
      if (!isRetryable(error) || attempt >= policy.retries || (answered && !policy.canDiscard)) throw error;
      const waitMs = waitBefore(attempt, error);
      yield { type: 'retry', reason: error.message, waitMs };
      await sleep(waitMs, signal);
    }
  }
}

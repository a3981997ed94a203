import type { Gate } from '../gate/types.ts';

/** Long enough for a request to be on its way. */
const DELAY_MS = 50;

/** Call it when the model or the user is about to take a while. It prepares the next command: see `gate/ahead.ts`. */
export function useIdleTime(gate: Gate): void {
  // A sub-agent only reads, and its gate is a copy.
  const ahead = gate.readOnly ? undefined : gate.ahead;
  const start = async (): Promise<unknown> => ahead && (await import('../gate/ahead.ts')).workAhead(gate, ahead);
  if (ahead) setTimeout(() => start().catch(() => {}), DELAY_MS).unref();
}

/** While a turn runs, actions may leave their records to be written later. The returned function waits for those. */
export function beginTurn({ ahead, readOnly }: Gate): () => Promise<void> {
  if (!ahead || readOnly) return async () => {};
  const ended = new AbortController();
  ahead.turns++;
  ahead.busy = ahead.busy.then(() => ahead.tracker?.check(ended.signal));
  return () => {
    if (!ended.signal.aborted) ahead.turns--;
    ended.abort();
    return ahead.busy;
  };
}

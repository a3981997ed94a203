import { runTurn } from '../agent/turn.ts';
import type { Agent, AgentEvent } from '../agent/types.ts';

export interface RunningTurn {
  /** The next event, or undefined after the last. The turn advances only while one is being waited for. */
  next(): Promise<AgentEvent | undefined>;
  /** Interrupts the turn, and waits until it has ended. `next` still gives the remaining events. */
  stop(): Promise<void>;
}

/**
 * A turn that can be wound up whether or not anyone is reading it. Just to drop its generator would leave a command
 * running, and its change unrecorded. `observe` sees each event, read or not.
 */
export function startTurn(
  agent: Agent,
  content: string,
  signal: AbortSignal | undefined,
  observe: (event: AgentEvent) => void,
): RunningTurn {
  const controller = new AbortController();
  const events = runTurn(agent, { content }, AbortSignal.any([controller.signal, ...(signal ? [signal] : [])]));
  const unread: AgentEvent[] = [];
  async function advance(): Promise<boolean> {
    const { done, value } = await events.next();
    if (done) return false;
    unread.push(value);
    observe(value);
    return true;
  }
  return {
    async next() {
      if (!unread.length) await advance();
      return unread.shift();
    },
    async stop() {
      controller.abort();
      while (await advance());
    },
  };
}

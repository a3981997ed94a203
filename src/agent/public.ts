import type { CommandReview, TurnEvent } from '../api.ts';
import { parseArguments } from '../model/history.ts';
import type { Review } from '../review/types.ts';
import { errorMessage } from '../system/errors.ts';
import type { AgentEvent } from './types.ts';

/** An event as `--json` and the library give it. Undefined for those that only a screen needs. */
export function publicEvent(event: AgentEvent): TurnEvent | undefined {
  switch (event.type) {
    case 'text':
    case 'reasoning':
      return { type: event.type, text: event.text };
    case 'tool_call': {
      const { id, name, args } = event.call;
      return { type: 'tool_call', id, name, args: parseArguments(event.call) ?? args };
    }
    case 'subagent_call': {
      const { name, args } = event.inner;
      return { type: 'subagent_call', id: event.call.id, name, args: parseArguments(event.inner) ?? args };
    }
    case 'tool_result':
      return { type: 'tool_result', id: event.call.id, content: event.result.content };
    case 'end': {
      const { reason, error } = event;
      const usage = Number.isNaN(event.usage.cost) ? { ...event.usage, cost: null } : event.usage;
      return { type: 'end', reason, usage, ...(error !== undefined && { error: errorMessage(error) }) };
    }
    default:
      return undefined;
  }
}

/** A review as `risk --json` and the library give it. */
export function publicReview({ level, reason, parsed, parts }: Review): CommandReview {
  return {
    level,
    reason,
    parsed,
    parts: parts.map(({ text, level, reason, effects }) => ({ text, level, reason, effects })),
  };
}

import { estimateTokens } from '../system/text.ts';
import { type AssistantMessage, callsOf, type Message, type ToolCall, type ToolMessage, textOf } from './types.ts';

const INTERRUPTED = 'Interrupted: this call may or may not have taken effect, and was not run again.';

export function toolResult(call: ToolCall, content: string, failed?: boolean): ToolMessage {
  return { role: 'tool', id: call.id, name: call.name, content, ...(failed && { failed }) };
}

export function assistantText(text: string, model = ''): AssistantMessage {
  return { role: 'assistant', model, parts: [{ type: 'text', text }] };
}

const hasContent = ({ parts }: AssistantMessage): boolean => callsOf(parts).length > 0 || textOf(parts).trim() !== '';

/**
 * Makes a history that every provider accepts, whatever a crash or an interrupt left: it starts with the user, every
 * call has one result, no reply is empty, and an unanswered question is marked as such.
 */
export function wellFormed(messages: Message[]): Message[] {
  const history: Message[] = [];
  let open: ToolCall[] = [];
  const closeCalls = (): void => {
    for (const call of open) history.push(toolResult(call, INTERRUPTED, true));
    open = [];
  };
  for (const message of messages) {
    if (message.role === 'tool') {
      const answered = open.find((call) => call.id === message.id);
      if (answered) history.push(message);
      open = open.filter((call) => call !== answered);
      continue;
    }
    closeCalls();
    if (message.role === 'user') {
      if (history.at(-1)?.role === 'user') history.push(assistantText('(No answer: this request was abandoned.)'));
      history.push(message);
    } else if (history.length && hasContent(message)) {
      history.push(message);
      open = callsOf(message.parts);
    }
  }
  closeCalls();
  return history;
}

/** Rewrites tool calls and their results as plain text, for a request that offers no tools. */
export function withoutTools(
  messages: Message[],
  describeCall = (call: ToolCall) => `[${call.name}: ${call.args}]`,
): Message[] {
  const history: Message[] = [];
  for (const message of wellFormed(messages)) {
    if (message.role === 'assistant') {
      const calls = callsOf(message.parts);
      const text = [textOf(message.parts), ...calls.map(describeCall)].filter(Boolean).join('\n');
      history.push(calls.length ? assistantText(text, message.model) : message);
      continue;
    }
    const next = message.role === 'user' ? message : { role: 'user' as const, content: `Result:\n${message.content}` };
    const last = history.at(-1);
    if (last?.role === 'user') history[history.length - 1] = { ...next, content: `${last.content}\n\n${next.content}` };
    else history.push(next);
  }
  return history;
}

export function messageTokens(message: Message): number {
  if (message.role !== 'assistant') return 4 + estimateTokens(message.content);
  return message.parts.reduce((sum, part) => sum + estimateTokens('args' in part ? part.args : part.text), 4);
}

/** The latest whole turns that fit in `tokens`. */
export function latestTurns(messages: Message[], tokens: number): Message[] {
  let start = messages.length;
  let used = 0;
  for (let index = messages.length - 1; index >= 0; index--) {
    const message = messages[index] as Message;
    used += messageTokens(message);
    if (used > tokens) break;
    if (message.role === 'user') start = index;
  }
  return messages.slice(start);
}

/** A call's arguments, or undefined if they are not a JSON object. */
export function parseArguments(call: ToolCall): Record<string, unknown> | undefined {
  try {
    const once: unknown = JSON.parse(call.args || '{}') ?? {};
    // Some servers encode the arguments twice.
    const value: unknown = typeof once === 'string' ? (JSON.parse(once) ?? {}) : once;
    return typeof value === 'object' && !Array.isArray(value) ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

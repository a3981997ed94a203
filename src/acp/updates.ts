import type { SessionUpdate, ToolCallContent, ToolKind } from '@agentclientprotocol/sdk';
import type { AgentEvent } from '../agent/types.ts';
import { parseArguments } from '../model/history.ts';
import type { Message, ToolCall } from '../model/types.ts';
import { isSecretPath } from '../review/secrets.ts';
import { resolvePath } from '../system/paths.ts';
import { fenced } from '../system/text.ts';
import type { ToolResult } from '../tools/tool.ts';
import type { FileChange } from '../undo/summary.ts';

const KINDS = new Map<string, ToolKind>(
  Object.entries({ bash: 'execute', read: 'read', write: 'edit', edit: 'edit', apply_patch: 'edit' } as const),
);

const text = (words: string): { type: 'text'; text: string } => ({ type: 'text', text: words });

/** An editor shows this as Markdown, so it is fenced to stay text. */
export function verbatim(words: string): ToolCallContent {
  return { type: 'content', content: text(fenced(words)) };
}

export function diffsOf(changes: FileChange[]): ToolCallContent[] {
  return changes.flatMap(({ path, kind, contents }): ToolCallContent[] => {
    const [before, after] = (!isSecretPath(path) && contents?.()) || [];
    if (!before || !after || before.includes(0) || after.includes(0)) return [];
    return [{ type: 'diff', path, oldText: kind === 'created' ? null : String(before), newText: String(after) }];
  });
}

function callUpdate(call: ToolCall, cwd: string): SessionUpdate {
  const args = parseArguments(call) ?? {};
  return {
    sessionUpdate: 'tool_call',
    toolCallId: call.id,
    title: typeof args.command === 'string' ? args.command : `${call.name} ${args.path ?? args.task ?? ''}`.trim(),
    kind: KINDS.get(call.name) ?? 'other',
    status: 'in_progress',
    rawInput: args,
    locations: typeof args.path === 'string' ? [{ path: resolvePath(cwd, args.path) }] : [],
  };
}

function resultUpdate(toolCallId: string, { content, failed, changes = [] }: ToolResult): SessionUpdate {
  const status = failed ? 'failed' : 'completed';
  return { sessionUpdate: 'tool_call_update', toolCallId, status, content: [...diffsOf(changes), verbatim(content)] };
}

export function noticeUpdate(words: string): SessionUpdate {
  return { sessionUpdate: 'agent_message_chunk', content: text(`\n\n> ${words}\n\n`) };
}

export function verbatimUpdate(words: string): SessionUpdate {
  return { sessionUpdate: 'agent_message_chunk', content: text(`\n\n${fenced(words)}\n`) };
}

export function updateFor(event: AgentEvent, cwd: string): SessionUpdate | undefined {
  switch (event.type) {
    case 'text':
      return { sessionUpdate: 'agent_message_chunk', content: text(event.text) };
    case 'reasoning':
      return { sessionUpdate: 'agent_thought_chunk', content: text(event.text) };
    case 'tool_call':
      return callUpdate(event.call, cwd);
    case 'subagent_call': {
      const content = [verbatim(`${event.inner.name} ${event.inner.args}`)];
      return { sessionUpdate: 'tool_call_update', toolCallId: event.call.id, content };
    }
    case 'tool_result':
      return resultUpdate(event.call.id, event.result);
    case 'notice':
      return noticeUpdate(event.message);
    case 'retry':
      return noticeUpdate(`${event.reason} Trying again.`);
    default:
      return undefined;
  }
}

/** A stored message, as the updates that first showed it. */
export function replay(message: Message, cwd: string): SessionUpdate[] {
  if (message.role === 'user') return [{ sessionUpdate: 'user_message_chunk', content: text(message.content) }];
  if (message.role === 'tool') return [resultUpdate(message.id, message)];
  return message.parts.flatMap(
    (part) => updateFor(part.type === 'tool_call' ? { type: 'tool_call', call: part } : part, cwd) ?? [],
  );
}

import { toolResult } from '../model/history.ts';
import type { Model, ToolCall } from '../model/types.ts';
import { runTool, type ToolResult } from '../tools/tool.ts';
import type { Agent, AgentEvent } from './types.ts';

const RESULT_CHARACTERS = { small: 2_000, capable: 30_000 };
/** Live output that the screen has not taken yet. Past this the oldest is dropped, so that a flood costs no memory. */
const MAX_PENDING_CHUNKS = 64;

/** No one result may take more than about a quarter of the window. */
export function resultLimit(model: Model): number {
  return Math.min(
    RESULT_CHARACTERS[model.small ? 'small' : 'capable'],
    model.contextTokens ?? Number.POSITIVE_INFINITY,
  );
}

/** Runs one call, with its live output as events, and records the result. */
export async function* runCall(
  agent: Agent,
  call: ToolCall,
  signal: AbortSignal,
): AsyncGenerator<AgentEvent, ToolResult> {
  yield { type: 'tool_call', call };
  const pending: Buffer[] = [];
  let wake = (): void => {};
  let settled = false;
  const running = runTool(agent.tools, call, {
    gate: agent.gate,
    signal,
    limit: resultLimit(agent.model),
    timeoutSeconds: agent.commandTimeoutSeconds,
    onOutput(chunk) {
      if (pending.push(chunk) > MAX_PENDING_CHUNKS) pending.shift();
      wake();
    },
  });
  const settle = (): void => {
    settled = true;
    wake();
  };
  running.then(settle, settle);
  while (!settled || pending.length) {
    const chunk = pending.shift();
    if (chunk) yield { type: 'tool_output', call, chunk };
    else await new Promise<void>((resolve) => (wake = resolve));
  }
  const result = await running;
  agent.conversation.add(toolResult(call, result.content, result.failed));
  yield { type: 'tool_result', call, result };
  return result;
}

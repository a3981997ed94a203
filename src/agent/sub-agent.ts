// What `delegate` does: it runs a task through the same loop, with a conversation of its own and a gate that only reads.
import type { Gate } from '../gate/types.ts';
import { addUsage, type Message, ModelError, textOf } from '../model/types.ts';
import { errorMessage } from '../system/errors.ts';
import type { ToolResult } from '../tools/tool.ts';
import { oneAtATime, whenFree } from './questions.ts';
import { runTurn, turnFailure } from './turn.ts';
import type { Agent, CallContext, EndEvent, Turn } from './types.ts';

const WITHHELD_TOOLS = ['delegate', 'write', 'edit', 'apply_patch'];

function readingGate(gate: Gate, turn: Turn): Gate {
  // The copy must share this list, so that an answer given to a sub-agent is forgotten with the others.
  gate.allowedForNow ??= [];
  // Nothing is left for contained mode to run unasked.
  const mode = gate.mode === 'contained' ? 'ask' : gate.mode;
  return { ...gate, mode, readOnly: 'sub-agent', jobControl: false, approver: oneAtATime(gate.approver, turn) };
}

/** It shares its parent's model, and so whatever budget and rate limits that is metered by. */
function subAgentOf(parent: Agent, turn: Turn): Agent {
  const { model, origin, system, maxSteps, commandTimeoutSeconds, temperature, maxTokens } = parent;
  const messages: Message[] = [];
  return {
    ...{ model, origin, system, maxSteps, commandTimeoutSeconds, temperature, maxTokens },
    gate: readingGate(parent.gate, turn),
    conversation: {
      messages,
      add(message) {
        this.messages.push(message);
      },
    },
    tools: parent.tools.filter((tool) => 'tools' in tool || !WITHHELD_TOOLS.includes(tool.name)),
    offered: [],
    seen: new Map(),
    instructions: { files: parent.instructions.files, subfolders: [] },
    hooks: parent.hooks.filter(({ event }) => event !== 'turn_end'),
    retry: { ...parent.retry, canDiscard: true },
  };
}

function reportOf({ conversation }: Agent, end: EndEvent): ToolResult {
  const last = conversation.messages.at(-1);
  const text = last?.role === 'assistant' ? textOf(last.parts).trim() : '';
  if (end.reason === 'stop' && text) return { content: text };
  const why =
    end.reason === 'interrupted' ? 'It was interrupted.' : errorMessage(turnFailure(end) ?? 'It said nothing.');
  return { content: `${text}\n[The sub-agent did not finish. ${why}]`.trim(), failed: true };
}

/** Even an interrupted sub-agent gives a result, so that what it spent is recorded. */
export async function runSubAgent(task: string, { agent, turn, call, emit }: CallContext): Promise<ToolResult> {
  const subAgent = subAgentOf(agent, turn);
  let end: EndEvent = { type: 'end', reason: 'error', usage: { input: 0, output: 0 } };
  for await (const event of runTurn(subAgent, { content: task }, turn.signal)) {
    await whenFree(turn);
    if (event.type === 'tool_call') emit({ type: 'subagent_call', call, inner: event.call });
    if (event.type === 'notice') emit({ type: 'notice', message: `In a sub-agent: ${event.message}` });
    if (event.type === 'end') end = event;
  }
  addUsage(turn.usage, end.usage);
  // The parent can work around a failed request, but not around something like a spent budget.
  if (end.reason === 'error' && !(end.error instanceof ModelError)) turn.failure ??= end.error;
  return { ...reportOf(subAgent, end), usage: end.usage };
}

import { parseArguments, toolResult } from '../model/history.ts';
import type { Model, ToolCall } from '../model/types.ts';
import { runTool, type ToolResult } from '../tools/tool.ts';
import type { Agent, AgentEvent } from './types.ts';

const RESULT_CHARACTERS = { small: 6_000, capable: 30_000 };
/** Live output that the screen has not taken yet. Past this the oldest is dropped, so that a flood costs no memory. */
const MAX_PENDING_CHUNKS = 64;
const MAX_PARALLEL_CALLS = 8;

/** No one result may take more than about a quarter of the window. */
export function resultLimit(model: Model): number {
  const window = model.contextTokens ?? Number.POSITIVE_INFINITY;
  return model.small
    ? Math.min(RESULT_CHARACTERS.small, Math.floor(window / 2))
    : Math.min(RESULT_CHARACTERS.capable, window);
}

function wasShown({ conversation }: Agent, text: string): boolean {
  const wanted = text.replace(/^\ufeff|\r/g, '').trim();
  const holdsIt = (content: string): boolean => `\n${content.replaceAll('\r', '').trim()}\n`.includes(`\n${wanted}\n`);
  return conversation.messages.some((message) => message.role !== 'assistant' && holdsIt(message.content));
}

/** Runs calls at once, with their live output as events, and records their results in order. */
async function* runInParallel(
  agent: Agent,
  calls: ToolCall[],
  signal: AbortSignal,
): AsyncGenerator<AgentEvent, ToolResult[]> {
  for (const call of calls) yield { type: 'tool_call', call };
  signal.throwIfAborted();
  const pending: AgentEvent[] = [];
  let wake = (): void => {};
  const { gate, seen, commandTimeoutSeconds: timeoutSeconds } = agent;
  const runs = calls.map((call) => {
    const onOutput = (chunk: Buffer): void => {
      if (pending.push({ type: 'tool_output', call, chunk }) > MAX_PENDING_CHUNKS) pending.shift();
      wake();
    };
    const result = runTool(agent.offered, call, {
      gate,
      seen,
      wasShown: (text) => wasShown(agent, text),
      signal,
      limit: resultLimit(agent.model),
      timeoutSeconds,
      onOutput,
    });
    const run = { call, result, settled: false };
    const settle = (): void => {
      run.settled = true;
      wake();
    };
    result.then(settle, settle);
    return run;
  });

  const results: ToolResult[] = [];
  for (const run of runs) {
    while (!run.settled || pending.length) {
      const event = pending.shift();
      if (event) yield event;
      else await new Promise<void>((resolve) => (wake = resolve));
    }
    const result = await run.result;
    const { content, failed, images, job } = result;
    agent.conversation.add({ ...toolResult(run.call, content, failed), images, job });
    results.push(result);
    yield { type: 'tool_result', call: run.call, result };
  }
  return results;
}

async function onlyReads({ offered, gate }: Agent, call: ToolCall | undefined): Promise<boolean> {
  const args = call && parseArguments(call);
  return !!args && !!(await offered.find(({ name }) => name === call.name)?.onlyReads?.(args, gate));
}

/** Runs one step's calls: consecutive ones that only read run in parallel, and all others one at a time, in order. */
export async function* runCalls(
  agent: Agent,
  calls: ToolCall[],
  signal: AbortSignal,
): AsyncGenerator<AgentEvent, ToolResult[]> {
  const results: ToolResult[] = [];
  while (results.length < calls.length) {
    const rest = calls.slice(results.length);
    let size = 1;
    if (rest.length > 1 && (await onlyReads(agent, rest[0]))) {
      while (size < MAX_PARALLEL_CALLS && (await onlyReads(agent, rest[size]))) size++;
    }
    results.push(...(yield* runInParallel(agent, rest.slice(0, size), signal)));
    signal.throwIfAborted();
  }
  return results;
}

// One reply: reasoning if it is wanted, then prose, and once the model begins a tool call, a grammar keeps it well formed.
import {
  addUsage,
  callsOf,
  type Finish,
  type Message,
  type ModelEvent,
  type ModelRequest,
  newCallId,
  type ReplyPart,
  type ToolSpec,
  type Usage,
} from '../types.ts';
import type { Ending, Engine, Job } from './engine.ts';
import { callGrammar } from './grammar.ts';
import type { ToolFormat } from './tool-formats.ts';
import { steadyTurns, transcript } from './transcript.ts';

export interface ChatModel {
  engine: Engine;
  toolFormat: ToolFormat;
  /** How many tokens the model may reason for before each reply. */
  reasoningTokens: number;
}

/** Runs one job. Its text is passed on as events of the given type, if one is given. */
type Step = (job: Job, shownAs?: 'text' | 'reasoning') => AsyncGenerator<ModelEvent, Ending>;

const DEFAULT_MAX_TOKENS = 1024;
/** Left alone, SmolLM3 would rather say that it has no access to files than call a tool. These are added to a call's logit. */
const CALL_BIAS = { afterRequest: 2.5, afterResult: 1 };
const THINK = { open: '<think>\n', close: '</think>' };

/** GBNF for any text that does not begin as a call does. */
const proseGrammar = ({ callMark: [first, second] }: ToolFormat): string =>
  `root ::= ([^${first}\\n ] | "${first}" [^${second}]) .*`;

function justAnswered(messages: Message[], name: string, args: string): boolean {
  const asked = messages.findLast(({ role }) => role !== 'tool');
  return asked?.role === 'assistant' && callsOf(asked.parts).some((call) => call.name === name && call.args === args);
}

/** `text` follows the call's mark. The arguments of a call that was cut off are left as they are. */
function parseCall(text: string, tools: ToolSpec[], format: ToolFormat): { name: string; args: string } | undefined {
  const tool = tools.find(({ name }) => text.startsWith(format.around(name)[0]));
  if (!tool) return undefined;
  const [before, after] = format.around(tool.name);
  const end = text.endsWith(after) ? text.length - after.length : undefined;
  return { name: tool.name, args: text.slice(before.length, end) };
}

const textParts = (text: string): ReplyPart[] => (text ? [{ type: 'text', text }] : []);

/** The reply after any reasoning, which is at the start of the job's prefill. */
async function* answer(
  step: Step,
  job: Job,
  { tools = [], messages, prefill = '' }: ModelRequest,
  format: ToolFormat,
): AsyncGenerator<ModelEvent, Pick<Finish, 'reason' | 'parts'>> {
  if (prefill) yield { type: 'text', text: prefill };
  const logit = messages.at(-1)?.role === 'tool' ? CALL_BIAS.afterResult : CALL_BIAS.afterRequest;
  const withCalls = { stop: [...job.stop, format.callMark], favoured: { text: format.callMark, logit } };
  const prose = yield* step(tools.length ? { ...job, ...withCalls } : job, 'text');
  const parts = textParts(prefill + prose.text);
  if (prose.stoppedAt !== format.callMark) return { reason: prose.reason, parts };

  const { text, reason } = yield* step({
    ...job,
    prefill: job.prefill + prose.text + format.callMark,
    grammar: callGrammar(tools, format.around),
    stop: [],
    maxTokens: job.maxTokens - prose.usage.output,
  });
  const call = parseCall(text, tools, format);
  if (!call) return { reason, parts };
  if (parts.length > 0 || !justAnswered(messages, call.name, call.args)) {
    return { reason, parts: [...parts, { type: 'tool_call', id: newCallId(), ...call }] };
  }
  // A small model often asks again for the result that it has just been given. It is made to answer instead.
  const forced = yield* step({ ...job, grammar: proseGrammar(format) }, 'text');
  return { reason: forced.reason, parts: textParts(forced.text) };
}

export async function* chat(
  { engine, toolFormat, reasoningTokens }: ChatModel,
  request: ModelRequest,
  signal: AbortSignal,
): AsyncGenerator<ModelEvent> {
  let usage: Usage | undefined;
  const step: Step = async function* (job, shownAs) {
    const events: AsyncIterator<{ text: string }, Ending> = engine.complete(job, signal);
    try {
      let next = await events.next();
      for (; !next.done; next = await events.next()) if (shownAs) yield { type: shownAs, text: next.value.text };
      // Later steps go on from the first one's prompt, which is counted once.
      if (usage) addUsage(usage, { input: 0, output: next.value.usage.output });
      else usage = { ...next.value.usage };
      return next.value;
    } finally {
      await events.return?.();
    }
  };

  const job: Job = {
    turns: transcript(request, toolFormat),
    steadyTurns: steadyTurns(request, toolFormat),
    tools: toolFormat.listedByTemplate
      ? request.tools?.map(({ name, description, parameters }) => JSON.stringify({ name, description, parameters }))
      : undefined,
    prefill: request.prefill ?? '',
    thinking: reasoningTokens > 0,
    stop: request.stop?.filter(Boolean) ?? [],
    temperature: request.temperature ?? 0,
    maxTokens: request.maxTokens ?? DEFAULT_MAX_TOKENS,
  };
  const reasoning: ReplyPart[] = [];
  if (job.thinking) {
    const thought = { ...job, prefill: THINK.open, stop: [THINK.close], maxTokens: reasoningTokens };
    const { text } = yield* step(thought, 'reasoning');
    reasoning.push({ type: 'reasoning', text });
    job.prefill = `${THINK.open}${text}${THINK.close}\n\n${job.prefill}`;
  }
  const { reason, parts } = yield* answer(step, job, request, toolFormat);
  yield { type: 'finish', reason, parts: [...reasoning, ...parts], usage };
}

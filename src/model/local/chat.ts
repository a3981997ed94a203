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
const NEEDS_TOOL = `Before you answer, classify my message. A: it names a file, is about my own files, folders or computer, or \
asks for a change to them. B: it is general knowledge, a request for an explanation, or conversation. Reply with the letter.`;
const THINK = { open: '<think>\n', close: '</think>' };

/** GBNF for any text that does not begin as a call does. */
const proseGrammar = ({ callMark: [first, second] }: ToolFormat): string =>
  `root ::= ([^${first}{\\n ] | "${first}" [^${second}]) .*`;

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

/** Puts the question to the model by itself, in a turn that is not kept. */
async function* needsTool(step: Step, job: Job): AsyncGenerator<ModelEvent, boolean> {
  const turns = job.turns.map((turn, at) =>
    at === job.turns.length - 1 ? { ...turn, text: `${turn.text}\n\n${NEEDS_TOOL}` } : turn,
  );
  const choice = { prefill: '', thinking: false, grammar: 'root ::= "A" | "B"', stop: [], maxTokens: 1 };
  return (yield* step({ ...job, ...choice, turns })).text === 'A';
}

/** The words before a call, and the tools that the call may be to. With none, the words are the whole reply. */
async function* lead(
  step: Step,
  job: Job,
  request: ModelRequest,
  format: ToolFormat,
): AsyncGenerator<ModelEvent, Pick<Ending, 'text' | 'reason'> & { usage?: Usage; callable: ToolSpec[] }> {
  const { tools = [], messages, prefill } = request;
  if (!tools.length) return { ...(yield* step(job, 'text')), callable: [] };
  if (format.choosesPoorly && !prefill && messages.at(-1)?.role === 'user') {
    if (yield* needsTool(step, job)) return { text: '', reason: 'stop', callable: tools };
    // While it can see the tools, it pretends to use them.
    const turns = transcript({ ...request, tools: [] }, format);
    return { ...(yield* step({ ...job, turns, steadyTurns: undefined, tools: undefined }, 'text')), callable: [] };
  }
  const unmarked = ({ name }: ToolSpec): string => format.around(name)[0].trim();
  const stop = [...job.stop, format.callMark, ...(format.choosesPoorly ? tools.map(unmarked) : [])];
  const prose = yield* step({ ...job, stop }, 'text');
  return {
    ...prose,
    callable: tools.filter((tool) => [format.callMark, unmarked(tool)].includes(prose.stoppedAt ?? '')),
  };
}

/** The reply after any reasoning, which is at the start of the job's prefill. */
async function* answer(
  step: Step,
  job: Job,
  request: ModelRequest,
  format: ToolFormat,
): AsyncGenerator<ModelEvent, Pick<Finish, 'reason' | 'parts'>> {
  const { messages, prefill = '' } = request;
  if (prefill) yield { type: 'text', text: prefill };
  const { callable: tools, ...prose } = yield* lead(step, job, request, format);
  const parts = textParts(prefill + prose.text);
  if (!tools.length) return { reason: prose.reason, parts };

  const { text, reason } = yield* step({
    ...job,
    prefill: job.prefill + prose.text + format.callMark,
    grammar: callGrammar(tools, format.around),
    stop: [],
    maxTokens: job.maxTokens - (prose.usage?.output ?? 0),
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

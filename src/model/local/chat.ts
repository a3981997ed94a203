// One reply: prose streams freely, and once the model begins a tool call, a grammar keeps the call well formed.
import { randomUUID } from 'node:crypto';
import { callsOf, type Message, type ModelEvent, type ModelRequest, type Part } from '../types.ts';
import type { Ending, Engine, Job } from './engine.ts';
import { callGrammar, choiceGrammar } from './grammar.ts';
import { CALL_MARK, transcript } from './transcript.ts';

export interface ConstrainedRequest extends ModelRequest {
  /** The reply, after its prefill, is one of these. */
  choices?: string[];
}

const DEFAULT_MAX_TOKENS = 1024;
/** Any text that does not begin as a call does. */
const PROSE = `root ::= ([^${CALL_MARK[0]}\\n ] | "${CALL_MARK[0]}" [^${CALL_MARK[1]}]) .*`;

function justAnswered(messages: Message[], name: string, args: string): boolean {
  const asked = messages.findLast(({ role }) => role !== 'tool');
  return asked?.role === 'assistant' && callsOf(asked.parts).some((call) => call.name === name && call.args === args);
}

async function completeSilently(engine: Engine, job: Job, signal: AbortSignal): Promise<Ending> {
  const events = engine.complete(job, signal);
  for (;;) {
    const step = await events.next();
    if (step.done) return step.value;
  }
}

export async function* chat(
  engine: Engine,
  request: ConstrainedRequest,
  signal: AbortSignal,
): AsyncGenerator<ModelEvent> {
  const { tools = [], prefill = '', temperature = 0, maxTokens = DEFAULT_MAX_TOKENS } = request;
  const stop = [...(request.stop ?? []), ...(tools.length > 0 ? [CALL_MARK] : [])].filter(Boolean);
  const grammar = request.choices && choiceGrammar(request.choices);
  const job: Job = { turns: transcript(request), prefill, grammar, stop, temperature, maxTokens };
  const { text, reason, stoppedAt, usage } = yield* engine.complete(job, signal);
  const parts: Part[] = text ? [{ type: 'text', text }] : [];
  if (stoppedAt !== CALL_MARK) {
    yield { type: 'finish', reason, parts, usage };
    return;
  }

  const opening = text + CALL_MARK;
  const rest = { prefill: opening, grammar: callGrammar(tools), stop: [], maxTokens: maxTokens - usage.output };
  const call = await completeSilently(engine, { ...job, ...rest }, signal);
  const [, name, args = ''] = /^ (\S+) (.*)$/s.exec(call.text.slice(opening.length)) ?? [];
  const spent = { ...usage, output: usage.output + call.usage.output };
  // A small model often asks again for the result that it has just been given. It is made to answer instead.
  if (name && text === '' && justAnswered(request.messages, name, args)) {
    const answer = yield* engine.complete({ ...job, grammar: PROSE }, signal);
    spent.output += answer.usage.output;
    yield { type: 'finish', reason: answer.reason, parts: [{ type: 'text', text: answer.text }], usage: spent };
    return;
  }
  if (name) parts.push({ type: 'tool_call', id: `call_${randomUUID().slice(0, 8)}`, name, args });
  yield { type: 'finish', reason: call.reason, parts, usage: spent };
}

import { isUnexplained } from '../model/failure.ts';
import { assistantText, wellFormed, withoutTools } from '../model/history.ts';
import { generate } from '../model/retry.ts';
import { type Finish, ModelError, type ReplyPart, type Usage } from '../model/types.ts';
import { withSituation } from './situation.ts';
import { historyTokens, usedTokens } from './size.ts';
import type { Agent, AgentEvent } from './types.ts';

/** The share of the window at which the history is compacted. */
const NEARLY_FULL = 0.8;
/** A refused request may be too long if it takes this share of the window, or if none is known, has this long a history. */
const LARGE = { share: 0.5, historyTokens: 4096 };

/** Masks secrets that the model repeats in its text. Other parts may be signed, and must stay as they are. */
function masked(agent: Agent, part: ReplyPart): ReplyPart {
  return part.type === 'text' ? { ...part, text: agent.gate.secrets.maskKnown(part.text) } : part;
}

/** Streams one reply and records it. If it breaks off, the text so far is recorded, without calls or reasoning. */
async function* streamReply(agent: Agent, signal: AbortSignal): AsyncGenerator<AgentEvent, Finish> {
  const { model, conversation, offered: tools, temperature, maxTokens, schema } = agent;
  const { system, messages } = withSituation(agent, (tools.length ? wellFormed : withoutTools)(conversation.messages));
  let partial = '';
  let finish: Finish | undefined;
  yield { type: 'request' };
  try {
    for await (const event of generate(
      model,
      { system, messages, tools, temperature, maxTokens, schema },
      agent.retry,
      signal,
    )) {
      if (event.type === 'finish') {
        finish = event;
        continue;
      }
      if (event.type === 'text') partial += event.text;
      if (event.type === 'retry') partial = '';
      yield event;
    }
  } finally {
    if (!finish && partial.trim()) conversation.add(assistantText(agent.gate.secrets.maskKnown(partial), model.id));
  }
  if (!finish) throw new ModelError('transient', 'The reply was cut off before its end.');
  // A call that the output limit cut may be valid JSON and still not be the whole command.
  const parts = finish.parts.filter((part) => part.type !== 'tool_call' || finish?.reason === 'stop');
  conversation.add({
    role: 'assistant',
    model: model.id,
    parts: parts.map((part) => masked(agent, part)),
    usage: finish.usage,
  });
  const { usage } = finish;
  if (usage?.input) agent.measured = { messages: conversation.messages.length, tokens: usage.input + usage.output };
  return finish;
}

async function* shorten(
  agent: Agent,
  window: number,
  usage: Usage,
  signal: AbortSignal,
): AsyncGenerator<AgentEvent, boolean> {
  yield { type: 'request' };
  const { compact } = await import('./compact.ts');
  const shorter = await compact(agent, window, usage, signal);
  if (shorter) yield { type: 'notice', message: "The conversation was compacted to fit the model's window." };
  return shorter;
}

/** Servers word an overflow in many ways, so any refusal with no known cause may be one, if the request is large. */
function mayBeOverflow(agent: Agent, error: ModelError): boolean {
  if (!isUnexplained(error)) return false;
  const { contextTokens } = agent.model;
  return contextTokens
    ? usedTokens(agent) + (agent.maxTokens ?? 0) > contextTokens * LARGE.share
    : historyTokens(agent.conversation.messages) > LARGE.historyTokens;
}

/** One more try, after compaction. If length was only a guess, and the server still refuses, the history is put back. */
async function* retryShorter(
  agent: Agent,
  error: ModelError,
  usage: Usage,
  signal: AbortSignal,
): AsyncGenerator<AgentEvent, Finish> {
  const { conversation } = agent;
  const whole = conversation.messages;
  agent.measured = undefined;
  const smaller = Math.min(agent.model.contextTokens ?? Number.POSITIVE_INFINITY, usedTokens(agent));
  if (!(yield* shorten(agent, smaller, usage, signal))) throw error;
  try {
    return yield* streamReply(agent, signal);
  } catch (again) {
    if (isUnexplained(error) && again instanceof ModelError && isUnexplained(again)) {
      if (conversation.replace) conversation.replace(whole, { input: 0, output: 0 });
      else conversation.messages = whole;
      yield { type: 'notice', message: 'That did not help, so the conversation is back as it was.' };
    }
    throw again;
  }
}

/** Gets a reply, compacting first if the window is nearly full, and once more if the server finds that it is. */
export async function* replyWithinWindow(
  agent: Agent,
  usage: Usage,
  signal: AbortSignal,
): AsyncGenerator<AgentEvent, Finish> {
  const { contextTokens } = agent.model;
  const window = contextTokens && contextTokens - Math.min(agent.maxTokens ?? 0, contextTokens / 2);
  if (window && usedTokens(agent) > window * NEARLY_FULL) yield* shorten(agent, window, usage, signal);
  try {
    return yield* streamReply(agent, signal);
  } catch (error) {
    if (!(error instanceof ModelError) || (error.kind !== 'overflow' && !mayBeOverflow(agent, error))) throw error;
    return yield* retryShorter(agent, error, usage, signal);
  }
}

import { assistantText, wellFormed, withoutTools } from '../model/history.ts';
import { generate } from '../model/retry.ts';
import { type Finish, ModelError, type Part } from '../model/types.ts';
import type { Agent, AgentEvent } from './types.ts';

/** A model can repeat a secret that it was given with approval, or has guessed; a signed part must stay as it is. */
function masked(agent: Agent, part: Part): Part {
  return part.type === 'text' ? { ...part, text: agent.gate.secrets.maskKnown(part.text) } : part;
}

/** Streams one reply and records it. If it breaks off, the text so far is recorded, without calls or reasoning. */
export async function* streamReply(agent: Agent, signal: AbortSignal): AsyncGenerator<AgentEvent, Finish> {
  const { model, conversation, system, offered: tools, temperature, maxTokens, schema } = agent;
  const messages = (tools.length ? wellFormed : withoutTools)(conversation.messages);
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

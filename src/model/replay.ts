import type { Endpoint } from '../system/endpoint.ts';
import { modelId } from './request.ts';
import type { AssistantMessage, Message, ReplyPart } from './types.ts';

/** Call ids that both OpenAI and Anthropic accept, and those that Mistral accepts. */
const PORTABLE_ID = /^[\w-]{1,40}$/;
const SHORT_ID = /^[a-zA-Z0-9]{9}$/;

/** A reply as any model may be sent it: no reasoning, and nothing signed. */
export function unsigned(message: AssistantMessage): AssistantMessage {
  const parts = message.parts.flatMap((part) => (part.type === 'reasoning' ? [] : { ...part, opaque: undefined }));
  return { ...message, parts };
}

/** Adapts a well-formed history to this model: valid call ids, no blank parts, and no other model's reasoning. */
export function replayFor(endpoint: Endpoint, messages: Message[]): Message[] {
  const used = new Set<string>();
  let open: { given: string; sent: string }[] = [];
  function rename(given: string, own: boolean): string {
    const portable = endpoint.dialect.strictHistory ? SHORT_ID.test(given) : own || PORTABLE_ID.test(given);
    let sent = portable && (own || !used.has(given)) ? given : undefined;
    for (let number = used.size; !sent; number++) {
      const made = `call${number.toString(36).padStart(5, '0')}`;
      if (!used.has(made)) sent = made;
    }
    used.add(sent);
    open.push({ given, sent });
    return sent;
  }
  return messages.map((message): Message => {
    if (message.role === 'user') return message;
    if (message.role === 'tool') {
      const call = open.find(({ given }) => given === message.id);
      open = open.filter((other) => other !== call);
      return {
        ...message,
        id: call?.sent ?? message.id,
        content: message.content.trim() ? message.content : '(no output)',
      };
    }
    const own = message.model === modelId(endpoint);
    const parts = (own ? message : unsigned(message)).parts.flatMap((part): ReplyPart[] => {
      if (part.type === 'tool_call') return [{ ...part, id: rename(part.id, own) }];
      return part.type === 'text' && !part.text.trim() ? [] : [part];
    });
    return { ...message, parts };
  });
}

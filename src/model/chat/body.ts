import { type Dialect, type Endpoint, THINKING_BUDGETS } from '../../system/endpoint.ts';
import { assistantText, parseArguments } from '../history.ts';
import { withImagesAfterResults } from '../images.ts';
import { type AssistantMessage, callsOf, type Message, type ModelRequest, textOf } from '../types.ts';

type WireMessage = Record<string, unknown> & { content: string | object[] | null };

function wireReply(dialect: Dialect, { parts }: AssistantMessage): WireMessage {
  const calls = callsOf(parts).map((call) => ({
    id: call.id,
    type: 'function',
    // Servers parse the history's arguments, and refuse the whole request over a malformed one.
    function: { name: call.name, arguments: JSON.stringify(parseArguments(call) ?? {}) },
    extra_content: call.opaque?.extra_content,
  }));
  const reasoning = parts.find((part) => part.type === 'reasoning');
  return {
    role: 'assistant',
    content: textOf(parts) || null,
    reasoning_content: dialect.replaysReasoning ? (reasoning?.text ?? '') : undefined,
    reasoning_details: reasoning?.opaque?.reasoning_details,
    tool_calls: calls.length ? calls : undefined,
  };
}

function wireMessage(dialect: Dialect, message: Message): WireMessage {
  if (message.role === 'assistant') return wireReply(dialect, message);
  const { content } = message;
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.id, content };
  if (!message.images?.length) return { role: 'user', content };
  const images = message.images.map(({ mediaType, data }) => ({
    type: 'image_url',
    image_url: { url: `data:${mediaType};base64,${data}` },
  }));
  return { role: 'user', content: content ? [...images, { type: 'text', text: content }] : images };
}

function wireMessages({ dialect, name }: Endpoint, { system, messages }: ModelRequest): WireMessage[] {
  const history = withImagesAfterResults(messages).flatMap((message, index, all) => {
    const needsReply = dialect.strictHistory && message.role === 'user' && all[index - 1]?.role === 'tool';
    return needsReply ? [assistantText('(Results noted.)'), message] : [message];
  });
  const wire: WireMessage[] = [
    { role: 'system', content: system },
    ...history.map((message) => wireMessage(dialect, message)),
  ];
  for (const message of dialect.marksCache?.test(name) ? [wire[0], wire.at(-1)] : []) {
    if (typeof message?.content !== 'string' || !message.content) continue;
    message.content = [{ type: 'text', text: message.content, cache_control: { type: 'ephemeral' } }];
  }
  return wire;
}

function thinkingFields({ thinking, effort, dialect }: Endpoint): object {
  if (!thinking) return {};
  const on = thinking !== 'off';
  const budget = on && !effort ? THINKING_BUDGETS[thinking] : undefined;
  const forms = {
    reasoning_effort: { reasoning_effort: on ? effort : 'none' },
    reasoning: { reasoning: { effort: on ? effort : 'none' } },
    thinking: { thinking: { type: on ? 'enabled' : 'disabled' }, reasoning_effort: effort },
    enable_thinking: { enable_thinking: on, reasoning_effort: effort, thinking_budget: budget },
    chat_template_kwargs: { chat_template_kwargs: { enable_thinking: on, reasoning_effort: effort ?? 'low' } },
  };
  return forms[dialect.thinkingField ?? 'reasoning_effort'];
}

export function wireTools({ tools }: ModelRequest): object[] | undefined {
  if (!tools?.length) return undefined;
  return tools.map(({ name, description, parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }));
}

/** The request in the form that the most servers take: no field that the user did not ask for. */
export function chatBody(endpoint: Endpoint, request: ModelRequest): Record<string, unknown> {
  const { schema } = request;
  return {
    model: endpoint.name,
    stream: true,
    stream_options: endpoint.dialect.sendsUsage ? undefined : { include_usage: true },
    temperature: request.temperature,
    [endpoint.dialect.limitField ?? 'max_tokens']: request.maxTokens,
    ...thinkingFields(endpoint),
    response_format: schema && { type: 'json_schema', json_schema: { name: 'answer', schema } },
    tools: wireTools(request),
    messages: wireMessages(endpoint, request),
  };
}

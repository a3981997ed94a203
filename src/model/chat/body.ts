import type { Endpoint } from '../../system/endpoint.ts';
import { parseArguments } from '../history.ts';
import { callsOf, type Message, type ModelRequest, textOf } from '../types.ts';

function wireMessage(message: Message): object {
  if (message.role === 'user') return { role: 'user', content: message.content };
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.id, content: message.content };
  const calls = callsOf(message.parts).map((call) => ({
    id: call.id,
    type: 'function',
    // Servers parse the history's arguments, and refuse the whole request over a malformed one.
    function: { name: call.name, arguments: JSON.stringify(parseArguments(call) ?? {}) },
  }));
  return { role: 'assistant', content: textOf(message.parts) || null, tool_calls: calls.length ? calls : undefined };
}

/** The request in the form that the most servers take: no field that the user did not ask for. */
export function chatBody(endpoint: Endpoint, request: ModelRequest): Record<string, unknown> {
  const tools = request.tools?.map(({ name, description, parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }));
  return {
    model: endpoint.name,
    stream: true,
    temperature: request.temperature,
    [endpoint.dialect.limitField ?? 'max_tokens']: request.maxTokens,
    tools: tools?.length ? tools : undefined,
    messages: [{ role: 'system', content: request.system }, ...request.messages.map(wireMessage)],
  };
}

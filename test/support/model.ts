import { makeHome } from './home.ts';
import { serve, trickle } from './server.ts';

export const KEY = 'sk-test-0123456789abcdefghij';
export const sse = (data) => `data: ${JSON.stringify(data)}\n\n`;
export const chunk = (delta, finish_reason = null) => sse({ choices: [{ index: 0, delta, finish_reason }] });

export const call = (name, args) => ({ calls: [{ name, args }] });
export const bash = (command, timeout) => call('bash', { command, timeout });
export const plan = (command, more = {}) =>
  JSON.stringify({ command, expected_effect: 'What you asked.', risk_level: 'low', ...more });

/** The rules on history that the real services enforce. */
function historyFault(messages) {
  let open = [];
  for (const message of messages) {
    if (message.role === 'tool') {
      if (!open.includes(message.tool_call_id)) return 'a result with no call';
      open = open.filter((id) => id !== message.tool_call_id);
      continue;
    }
    if (open.length) return 'a call with no result';
    if (message.role === 'assistant' && !message.content && !message.tool_calls) return 'an empty reply';
    open = message.tool_calls?.map(({ id }) => id) ?? [];
  }
  return open.length ? 'a call with no result' : undefined;
}

/**
 * A chat-completions server that gives `replies` in order, and then repeats the last. A reply is text, a function of
 * the request, or `{ text, reasoning, calls, finish, usage, status, headers, body, end: 'hang' | 'cut' }`, where text
 * may be a list of deltas.
 */
export async function mockModel(...replies) {
  let served = 0;
  let calls = 0;
  const server = await serve(async (request, response) => {
    const fault = historyFault(request.body?.messages ?? []);
    if (fault) return response.writeHead(400).end(JSON.stringify({ error: { message: fault } }));
    const next = replies[Math.min(served++, replies.length - 1)];
    const given = typeof next === 'function' ? await next(request, response) : next;
    if (given === undefined) return;
    const reply = typeof given === 'string' ? { text: given } : given;
    if (reply.status) return response.writeHead(reply.status, reply.headers).end(JSON.stringify(reply.body ?? {}));

    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const toolCalls = (reply.calls ?? []).map(({ name, args }, index) => ({
      index,
      id: `call_${++calls}`,
      function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
    }));
    await trickle(response, [
      ...[reply.reasoning ?? []].flat().map((reasoning_content) => chunk({ reasoning_content })),
      ...[reply.text ?? []].flat().map((content) => chunk({ content })),
      ...toolCalls.map((toolCall) => chunk({ tool_calls: [toolCall] })),
    ]);
    if (reply.end === 'hang') return;
    if (reply.end === 'cut') return response.end();
    const usage = reply.usage ?? { prompt_tokens: 10, completion_tokens: 5 };
    const finish = chunk({}, reply.finish ?? (toolCalls.length ? 'tool_calls' : 'stop'));
    response.end(`${finish}${sse({ choices: [], usage })}data: [DONE]\n\n`);
  });
  return {
    ...server,
    env: { TILLER_MODEL: 'mock', TILLER_BASE_URL: `${server.url}/v1`, TILLER_API_KEY: KEY },
    /** The messages of a request; by default the latest. */
    messages: (index = -1) => server.requests.at(index).body.messages,
    results: () => server.requests.at(-1).body.messages.flatMap((m) => (m.role === 'tool' ? [m.content] : [])),
  };
}

/** A home whose model is a mock that gives `replies`. */
export async function withModel(replies, { env, files } = {}) {
  const model = await mockModel(...replies);
  return { model, home: makeHome({ env: { ...model.env, ...env }, files }) };
}

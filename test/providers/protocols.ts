// Each protocol as its service speaks it: `check` throws on a request that the service refuses, and `write` gives the
// packets of a reply `{ reasoning, text, calls }`, the last of which ends it. `sign` makes a signature that `signed` knows.
import { sse } from '../support/model.ts';

function need(condition, fault) {
  if (!condition) throw new Error(fault);
}
const same = (a, b) => JSON.stringify(a.toSorted()) === JSON.stringify(b.toSorted());
const typed = (events) => events.map((event) => `event: ${event.type}\n${sse(event)}`);
const halves = (text = '') => (text ? [text.slice(0, 3), text.slice(3)] : []);

function checkChat({ body }, { provider }) {
  let open = [];
  for (const [index, message] of body.messages.entries()) {
    need((message.role === 'system') === (index === 0), 'one system message, first');
    if (message.role === 'tool') {
      need(open.includes(message.tool_call_id), 'a result with no call');
      need(!JSON.stringify(message.content).includes('image_url'), 'an image in a tool message');
      open = open.filter((id) => id !== message.tool_call_id);
      continue;
    }
    need(!open.length, 'a call with no result');
    need(message.content || message.tool_calls?.length, 'an empty message');
    open = message.tool_calls?.map(({ id }) => id) ?? [];
    for (const id of open) need((provider === 'mistral' ? /^[a-zA-Z0-9]{9}$/ : /^.{1,40}$/).test(id), `bad id ${id}`);
    if (message.role === 'assistant')
      need('reasoning_content' in message === (provider === 'deepseek'), 'reasoning_content');
    else need(provider !== 'mistral' || body.messages[index - 1]?.role !== 'tool', "role 'user' after role 'tool'");
  }
  need(!open.length, 'a call with no result');
}

const chat = {
  path: /\/chat\/completions$/,
  keyHeader: 'authorization',
  check: checkChat,
  error: sse({ error: { code: 503, message: 'Overloaded' } }),
  write({ reasoning, text, calls }, { newId }) {
    const delta = (fields) => sse({ choices: [{ delta: fields }] });
    const usage = { prompt_tokens: 1000, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 600 } };
    return [
      ...halves(reasoning).map((reasoning_content) => delta({ reasoning_content })),
      ...halves(text).map((content) => delta({ content })),
      ...calls.map(({ name, args }, index) =>
        delta({ tool_calls: [{ index, id: newId(''), function: { name, arguments: JSON.stringify(args) } }] }),
      ),
      `${sse({ choices: [{ delta: {}, finish_reason: 'stop' }], usage })}data: [DONE]\n\n`,
    ];
  },
};

const responses = {
  path: /\/responses$/,
  keyHeader: 'authorization',
  error: typed([{ type: 'error', error: { type: 'server_error', message: 'Overloaded' } }])[0],
  check({ body }, { signed }) {
    need(body.store === false, 'the conversation would be stored');
    const ids = (type) => body.input.filter((item) => item.type === type).map((item) => item.call_id);
    need(same(ids('function_call'), ids('function_call_output')), 'calls and outputs differ');
    for (const [index, item] of body.input.entries()) {
      const next = body.input[index + 1];
      need(item.type !== 'item_reference', 'a reference to an item that was not stored');
      need((item.call_id ?? '').length <= 64, 'call_id too long');
      if (item.type === 'reasoning') {
        need(signed(item.encrypted_content), 'The encrypted content could not be verified');
        need(next?.type === 'function_call' || next?.role === 'assistant', 'reasoning without its following item');
      } else if (item.id)
        need(
          body.input.slice(0, index).some(({ type }) => type === 'reasoning'),
          'an item without its reasoning',
        );
    }
  },
  write({ reasoning, text, calls }, { sign, newId }) {
    let output_index = 0;
    const item = (begun, deltas, done) => {
      const at = { output_index: output_index++, item_id: begun.id };
      return [
        { type: 'response.output_item.added', ...at, item: begun },
        ...deltas.map((event) => ({ ...event, ...at })),
        { type: 'response.output_item.done', ...at, item: { ...begun, ...done } },
      ];
    };
    const summary = [
      { type: 'response.reasoning_summary_part.added', summary_index: 0 },
      ...halves(reasoning).map((delta) => ({ type: 'response.reasoning_summary_text.delta', summary_index: 0, delta })),
      { type: 'response.reasoning_summary_part.done', summary_index: 0 },
    ];
    const words = halves(text).map((delta) => ({ type: 'response.output_text.delta', delta }));
    const usage = { input_tokens: 1000, output_tokens: 100, input_tokens_details: { cached_tokens: 600 } };
    return typed([
      { type: 'response.created', response: { id: 'resp_1', created_at: 1, model: 'm' } },
      ...(reasoning
        ? item({ type: 'reasoning', id: newId('rs_'), encrypted_content: 'partial' }, summary, {
            encrypted_content: sign(),
          })
        : []),
      ...(text ? item({ type: 'message', id: newId('msg_') }, words, {}) : []),
      ...calls.flatMap(({ name, args }) =>
        item(
          { type: 'function_call', id: newId('fc_'), call_id: newId(`call_${'x'.repeat(40)}`), name, arguments: '' },
          [],
          { arguments: JSON.stringify(args), status: 'completed' },
        ),
      ),
      { type: 'response.completed', response: { usage } },
    ]);
  },
};

const prefixOf = (body, length) =>
  JSON.stringify([body.system, body.tools, body.messages.slice(0, length)], (name, value) =>
    name === 'cache_control' ? undefined : value,
  );

const anthropic = {
  path: /\/v1\/messages$/,
  keyHeader: 'x-api-key',
  error: typed([{ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }])[0],
  check({ body, headers, raw }, { signed }) {
    need(headers['anthropic-version'], 'no version');
    need(body.max_tokens > (body.thinking?.budget_tokens ?? 0), 'max_tokens');
    need(raw.split('"cache_control"').length <= 5, 'too many cache marks');
    const used = new Set();
    let open = [];
    let opener = null;
    for (const [index, { role, content }] of body.messages.entries()) {
      need(role === (index % 2 ? 'assistant' : 'user') && content.length, 'roles must alternate');
      need(
        same(
          open,
          content.slice(0, open.length).map((block) => block.tool_use_id),
        ),
        'results must come first',
      );
      need(content.filter((block) => block.tool_use_id).length === open.length, 'a result with no call');
      opener = role === 'assistant' ? (opener ?? content[0]) : open.length ? opener : undefined;
      open = content.flatMap((block) => (block.type === 'tool_use' ? block.id : []));
      for (const id of open) need(/^[\w-]{1,64}$/.test(id) && !used.has(id) && used.add(id), `bad id ${id}`);
      for (const block of content) {
        need(block.type !== 'text' || block.text.trim(), 'an empty text block');
        need(
          block.type !== 'thinking' || signed(block.signature, prefixOf(body, index)),
          'Invalid signature in thinking block',
        );
      }
    }
    need(body.messages.length % 2, 'the last message must be the user');
    need(!body.thinking?.budget_tokens || !opener || opener.type === 'thinking', 'the turn must start with thinking');
  },
  write({ reasoning, text, calls }, { sign, newId, body }) {
    let next = 0;
    const block = (content_block, deltas) => {
      const index = next++;
      return [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ];
    };
    const thoughts = [
      ...halves(reasoning).map((thinking) => ({ type: 'thinking_delta', thinking })),
      { type: 'signature_delta', signature: sign(prefixOf(body)) },
    ];
    return typed([
      { type: 'message_start', message: { id: 'msg_1', usage: { input_tokens: 400, cache_read_input_tokens: 600 } } },
      { type: 'an_event_of_the_future' },
      ...(reasoning ? block({ type: 'thinking', thinking: '' }, thoughts) : []),
      ...(text
        ? block(
            { type: 'text', text: '' },
            halves(text).map((piece) => ({ type: 'text_delta', text: piece })),
          )
        : []),
      ...calls.flatMap(({ name, args }) =>
        block(
          { type: 'tool_use', id: newId('toolu_'), name, input: {} },
          halves(JSON.stringify(args)).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
        ),
      ),
      {
        type: 'message_delta',
        delta: { stop_reason: calls.length ? 'tool_use' : 'end_turn' },
        usage: { output_tokens: 100 },
      },
      { type: 'message_stop' },
    ]);
  },
};

const gemini = {
  path: /\/v1beta\/models\/[^/]+:streamGenerateContent\?alt=sse$/,
  keyHeader: 'x-goog-api-key',
  error: sse({ error: { code: 503, status: 'UNAVAILABLE', message: 'Overloaded' } }),
  check({ body }, { signed }) {
    need(!body.tools?.[0].functionDeclarations.some((tool) => tool.parameters), 'a schema outside the OpenAPI subset');
    need(body.contents[0].role === 'user' && body.contents.at(-1).role === 'user', 'the user must begin and end');
    let open = [];
    for (const { parts } of body.contents) {
      need(parts.length, 'an empty turn');
      need(
        same(
          open,
          parts.flatMap((part) => part.functionResponse?.name ?? []),
        ),
        'one response for each call, in one turn',
      );
      open = parts.flatMap((part) => part.functionCall?.name ?? []);
      need(
        !open.length || parts.find((part) => part.functionCall).thoughtSignature,
        'a call without a thought signature',
      );
      for (const { thoughtSignature: given } of parts) {
        need(!given || given === 'skip_thought_signature_validator' || signed(given), 'Corrupted thought signature');
      }
    }
  },
  write({ reasoning, text, calls }, { sign }) {
    const parts = [
      ...halves(reasoning).map((piece) => ({ text: piece, thought: true })),
      ...halves(text).map((piece) => ({ text: piece })),
      ...calls.map((functionCall, index) => ({ functionCall, thoughtSignature: index ? undefined : sign() })),
    ];
    const last = { text: '', thoughtSignature: calls.length ? undefined : sign() };
    const usageMetadata = {
      promptTokenCount: 1000,
      cachedContentTokenCount: 600,
      candidatesTokenCount: 70,
      thoughtsTokenCount: 30,
    };
    return [
      ...parts.map((part) => sse({ candidates: [{ content: { role: 'model', parts: [part] } }] })),
      sse({ candidates: [{ content: { role: 'model', parts: [last] }, finishReason: 'STOP' }], usageMetadata }),
    ];
  },
};

const ollama = {
  path: /^\/api\/chat$/,
  keyHeader: 'authorization',
  type: 'application/x-ndjson',
  error: '{"error":"Overloaded"}\n',
  check({ body }) {
    need(body.options.num_ctx && body.truncate === false && body.shift === false, 'the prompt would be cut silently');
    for (const { content, tool_calls = [] } of body.messages) {
      need(typeof content === 'string', 'content must be a string');
      for (const call of tool_calls) need(typeof call.function.arguments === 'object', 'arguments must be an object');
    }
  },
  write: ({ reasoning, text, calls }) =>
    [
      ...halves(reasoning).map((thinking) => ({ message: { content: '', thinking }, done: false })),
      ...halves(text).map((content) => ({ message: { content }, done: false })),
      ...calls.map(({ name, args }) => ({
        message: { tool_calls: [{ function: { index: 0, name, arguments: args } }] },
        done: false,
      })),
      { message: { content: '' }, done: true, done_reason: 'stop', prompt_eval_count: 1000, eval_count: 100 },
    ].map((line) => `${JSON.stringify(line)}\n`),
};

export const SERVICES = {
  'openai/gpt-5': responses,
  'anthropic/claude-sonnet-4-5': anthropic,
  'google/gemini-3-flash-preview': gemini,
  'ollama/qwen3': ollama,
  'deepseek/deepseek-v4-pro': chat,
  'mistral/mistral-medium-latest': chat,
  'custom/mock': chat,
};

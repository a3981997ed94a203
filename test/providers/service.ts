import { onTestFinished, vi } from 'vitest';
import { resolveEndpoint } from '../../src/config/endpoint.ts';
import { wellFormed } from '../../src/model/history.ts';
import { openModel } from '../../src/model/open.ts';
import { scratch } from '../support/home.ts';
import { KEY } from '../support/model.ts';
import { serve, trickle } from '../support/server.ts';
import { SERVICES } from './protocols.ts';

export const MODELS = Object.keys(SERVICES);
export const ONE_A_PROTOCOL = MODELS.slice(0, 5);
export const signal = new AbortController().signal;
const SHOWN = {
  capabilities: ['completion', 'tools', 'thinking', 'vision'],
  model_info: { 'general.architecture': 'qwen3', 'qwen3.context_length': 40_960 },
};

export const json = (response, body, status = 200) =>
  void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));

/**
 * The service behind `model`, which refuses what the real one does and keeps each refusal in `refused`. `answer` gets
 * the request and gives `{ reasoning, text, calls, fault }`. A fault is a status, or how the reply breaks off.
 */
export async function service(model, answer) {
  const protocol = SERVICES[model];
  const signatures = new Map();
  const refused = [];
  let ids = 0;
  const tools = {
    provider: model.split('/')[0],
    newId: (prefix) => prefix + String(++ids).padStart(9, 'a'),
    sign(prefix = '') {
      const signature = `${model} signature ${signatures.size}`;
      signatures.set(signature, prefix);
      return signature;
    },
    signed: (signature, prefix = '') => signatures.get(signature) === prefix,
  };
  const server = await serve(async (request, response) => {
    if (request.path === '/api/show') return json(response, SHOWN);
    try {
      if (!protocol.path.test(request.path)) throw new Error(`nothing at ${request.path}`);
      if (!request.headers[protocol.keyHeader]?.endsWith(KEY)) throw new Error('no key');
      if (/\\ud[89a-f]/.test(request.raw)) throw new Error('half a surrogate pair');
      protocol.check(request, tools);
    } catch ({ message }) {
      refused.push(message);
      return json(response, { error: { message } }, 400);
    }
    const reply = { calls: [], ...answer(request) };
    if (typeof reply.fault === 'number') return response.writeHead(reply.fault, { 'retry-after-ms': '1' }).end('{}');
    const packets = protocol.write(reply, { ...tools, body: request.body });
    response.writeHead(200, { 'content-type': protocol.type ?? 'text/event-stream' });
    await trickle(response, [packets.slice(0, -1).join('')]);
    if (reply.fault === 'reset') response.socket.resetAndDestroy();
    else if (reply.fault === 'linger') response.write(packets.at(-1));
    else if (reply.fault !== 'stall') response.end({ cut: '', error: protocol.error }[reply.fault] ?? packets.at(-1));
  });
  return { ...server, refused, env: { TILLER_MODEL: model, TILLER_BASE_URL: server.url, TILLER_API_KEY: KEY } };
}

/** Gives each reply in turn, and then the last again. */
export const inTurn =
  (...replies) =>
  () =>
    replies.length > 1 ? replies.shift() : replies[0];

export const endpointOf = (model, base_url, more = {}) =>
  resolveEndpoint([
    { origin: 'environment', global: { model, base_url, ...more }, variables: { TILLER_API_KEY: KEY } },
  ]);

export function scratchCache() {
  vi.stubEnv('XDG_CACHE_HOME', scratch());
  onTestFinished(() => void vi.unstubAllEnvs());
}

export function open(model, url, more, notice = () => {}) {
  scratchCache();
  return openModel(endpointOf(model, url, more), { notice }, signal);
}

/** One request. Its reply is added to `messages`. */
export async function reply(model, messages, more = {}) {
  const request = { system: 'Be brief.', messages: wellFormed(messages), ...more };
  for await (const event of model.stream(request, signal)) {
    if (event.type !== 'finish') continue;
    messages.push({ role: 'assistant', model: model.id, parts: event.parts });
    return event;
  }
}

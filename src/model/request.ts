import type { IncomingMessage } from 'node:http';
import type { Endpoint, Protocol } from '../system/endpoint.ts';
import { parseReply, serverFailure } from './failure.ts';
import { isLoopback, readText, sendRequest } from './transport.ts';
import { MAX_REPLY_CHARACTERS } from './types.ts';

/** A server on this machine may spend many minutes reading a long prompt before its first word. */
const IDLE_SECONDS = { remote: 300, loopback: 1800 };
const KEY_HEADERS: Partial<Record<Protocol, string>> = { anthropic: 'x-api-key', gemini: 'x-goog-api-key' };

/** JSON without lone surrogates, which cutting a string can leave and many servers refuse. */
function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!/\\ud[89a-f]/.test(json)) return json;
  return JSON.stringify(value, (_, item) => (typeof item === 'string' ? item.toWellFormed() : item));
}

/** `path` below the endpoint's base URL, keeping any query that it has. */
function urlOf(endpoint: Endpoint, path: string): string {
  return endpoint.baseUrl.replace(/\/*(\?|$)/, (_, query) => path + (query && path.includes('?') ? '&' : query));
}

/** A copy of `body` without the field at the end of this path. */
function omit(body: Record<string, unknown>, [key = '', ...below]: string[]): Record<string, unknown> {
  return { ...body, [key]: below.length && body[key] ? omit(Object(body[key]), below) : undefined };
}

/** Calls a provider, and throws unless it answers with success. With no body, the call is a GET. */
export async function callProvider(
  endpoint: Endpoint,
  call: { path: string; body?: object; headers?: Record<string, string> },
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const url = urlOf(endpoint, call.path);
  const idleSeconds = endpoint.idleSeconds ?? IDLE_SECONDS[isLoopback(new URL(url)) ? 'loopback' : 'remote'];
  const paths = (endpoint.omitted ?? []).map((path) => path.split('.'));
  const sent = call.body && paths.reduce(omit, { ...call.body });
  const response = await sendRequest({
    url,
    body: sent && toJson(sent),
    method: call.body === undefined ? 'GET' : 'POST',
    headers: { 'content-type': 'application/json', ...call.headers, ...keyHeaders(endpoint) },
    proxy: endpoint.proxy,
    idleMs: idleSeconds * 1000,
    signal,
  });
  const status = response.statusCode ?? 0;
  if (status < 300) return response;
  const error = serverFailure(endpoint, status, await readText(response, 65_536, signal), response.headers);
  if (error.refusal) error.refusal.sent = sent;
  throw error;
}

function keyHeaders({ key, dialect, protocol }: Endpoint): Record<string, string> {
  const version: Record<string, string> = protocol === 'anthropic' ? { 'anthropic-version': '2023-06-01' } : {};
  if (!key) return version;
  const header = dialect.keyHeader ?? KEY_HEADERS[protocol];
  return header ? { ...version, [header]: key } : { authorization: `Bearer ${key}` };
}

/** A call whose reply is one JSON value. With no body, it is a GET. */
export async function callForJson<Reply>(
  endpoint: Endpoint,
  path: string,
  body: object | undefined,
  signal: AbortSignal,
): Promise<Reply> {
  const text = await readText(await callProvider(endpoint, { path, body }, signal), MAX_REPLY_CHARACTERS, signal);
  const reply = parseReply<Reply & { error?: unknown }>(endpoint, text);
  if (reply.error) throw serverFailure(endpoint, undefined, text);
  return reply;
}

export const modelId = ({ provider, name }: Endpoint): string => `${provider}/${name}`;

import type { IncomingMessage } from 'node:http';
import type { Endpoint } from '../system/endpoint.ts';
import { serverFailure } from './failure.ts';
import { isLoopback, readText, send } from './transport.ts';

/** A server on this machine may spend many minutes reading a long prompt before its first word. */
const IDLE_SECONDS = { remote: 300, loopback: 1800 };

/** JSON that every server takes: half a surrogate pair, left by cutting a string, makes many refuse the request. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!/\\ud[89a-f]/.test(json)) return json;
  return JSON.stringify(value, (_, item) => (typeof item === 'string' ? item.toWellFormed() : item));
}

/** `path` below the endpoint's base URL, keeping any query that it has. */
export function urlOf(endpoint: Endpoint, path: string): string {
  return endpoint.baseUrl.replace(/\/*(\?|$)/, (_, query) => `${path}${query}`);
}

/** Calls a provider, and throws unless it answers with success. With no body, the call is a GET. */
export async function callProvider(
  endpoint: Endpoint,
  call: { url: string; headers: Record<string, string>; body?: string },
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const idleSeconds = endpoint.idleSeconds ?? IDLE_SECONDS[isLoopback(new URL(call.url)) ? 'loopback' : 'remote'];
  const response = await send({
    ...call,
    method: call.body === undefined ? 'GET' : 'POST',
    headers: { 'content-type': 'application/json', ...call.headers },
    proxy: endpoint.proxy,
    idleMs: idleSeconds * 1000,
    signal,
  });
  const status = response.statusCode ?? 0;
  if (status < 300) return response;
  throw serverFailure(endpoint, status, await readText(response, 65_536, signal), response.headers);
}

export function keyHeaders({ key, dialect }: Endpoint): Record<string, string> {
  if (!key) return {};
  return dialect.keyHeader ? { [dialect.keyHeader]: key } : { authorization: `Bearer ${key}` };
}

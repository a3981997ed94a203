import type { IncomingMessage } from 'node:http';
import { getProxyForUrl } from 'proxy-from-env';
import { errorCode, errorMessage } from '../system/errors.ts';
import { ModelError } from './types.ts';

export interface HttpRequest {
  url: string;
  method?: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'DELETE';
  headers?: Record<string, string>;
  body?: string;
  /** Overrides HTTP_PROXY and HTTPS_PROXY. */
  proxy?: string;
  /** How long the server may stay silent, before or during its reply. */
  idleMs: number;
  /** `manual` returns a redirect as it came. */
  redirect?: 'follow' | 'manual';
  signal?: AbortSignal;
}

const MAX_REDIRECTS = 5;
/** The only headers that follow a redirect to another origin, so that no key does. */
const PUBLIC_HEADERS = ['accept', 'range', 'user-agent'];

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}

async function sendOnce(request: HttpRequest): Promise<IncomingMessage> {
  const { method = 'GET', body, idleMs, signal } = request;
  const url = new URL(request.url);
  const secure = url.protocol === 'https:';
  const proxy = request.proxy ?? getProxyForUrl(request.url);
  const route = proxy ? await (await import('./proxy.ts')).throughProxy(proxy, url) : undefined;
  const client = secure ? process.getBuiltinModule('node:https') : process.getBuiltinModule('node:http');
  const headers = { 'user-agent': 'tiller', ...request.headers };
  const timeout = Math.min(idleMs, 2 ** 31 - 1);
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const outgoing = client.request(url, { ...route, method, headers, signal, timeout });
    outgoing.on('response', (incoming) => {
      response = incoming;
      resolve(incoming);
    });
    const silence = (host: string): Error =>
      new ModelError('transient', `${host} sent nothing for ${idleMs / 1000} s.`);
    outgoing.on('timeout', () => (response ?? outgoing).destroy(silence(url.host)));
    if (proxy) {
      // Until a proxy has opened its tunnel there is no socket, and neither the timeout nor the signal has any effect.
      const giveUp = (): void => {
        reject(signal?.aborted ? signal.reason : silence(`The proxy ${new URL(proxy).host}`));
        opened();
        outgoing.destroy();
      };
      const timer = setTimeout(giveUp, timeout);
      const opened = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', giveUp);
      };
      signal?.addEventListener('abort', giveUp);
      outgoing.once('socket', opened).once('error', opened);
    }
    outgoing.on('error', (error) => reject(signal?.aborted ? signal.reason : unreachable(error, url, proxy)));
    outgoing.end(body);
  });
}

function unreachable(error: Error, url: URL, proxy: string): ModelError {
  if (error instanceof ModelError) return error;
  const code = errorCode(error) ?? errorMessage(error);
  const route = proxy ? ` through the proxy ${new URL(proxy).host}` : '';
  const hint = /CERT|SELF_SIGNED|VERIFY/.test(code)
    ? 'If you trust its certificate, name the authority in NODE_EXTRA_CA_CERTS.'
    : `Check that the ${proxy ? 'proxy and the server are running, and their addresses are' : 'server is running and its address is'} right: \`tiller check\` shows the settings.`;
  const kind = ['ECONNRESET', 'EPIPE', 'ETIMEDOUT', 'EAI_AGAIN'].includes(code) ? 'transient' : 'fatal';
  return new ModelError(kind, `Can't reach ${url.origin}${route} (${code}).`, hint);
}

/** Sends a request and returns once the response's headers are in, whatever its status. */
export async function sendRequest(request: HttpRequest): Promise<IncomingMessage> {
  let current = request;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const response = await sendOnce(current);
    const { statusCode = 0, headers } = response;
    if (statusCode < 300 || statusCode > 399 || !headers.location || request.redirect === 'manual') return response;
    response.resume();
    const target = new URL(headers.location, current.url);
    if (target.origin === new URL(current.url).origin) {
      current = { ...current, url: target.href };
    } else if (current.body === undefined) {
      const kept = Object.entries(current.headers ?? {}).filter(([name]) => PUBLIC_HEADERS.includes(name));
      current = { ...current, url: target.href, headers: Object.fromEntries(kept) };
    } else {
      throw new ModelError(
        'fatal',
        `${new URL(current.url).origin} redirects to ${target.origin}, where neither the key nor the conversation was sent.`,
        'If that address is right, set it as the base URL.',
      );
    }
  }
  throw new ModelError('fatal', `${new URL(request.url).origin} redirects more than ${MAX_REDIRECTS} times.`);
}

function broken(error: unknown): ModelError {
  if (error instanceof ModelError) return error;
  return new ModelError('transient', `The connection broke before the reply was complete (${errorCode(error)}).`);
}

/**
 * Calls `take` with the text of each packet, and yields after one or more have come. The stream's own iterator would hold
 * each packet across several awaits, which with many replies at once makes garbage collection costly.
 */
export async function* packets(
  response: IncomingMessage,
  take: (text: string) => void,
  signal?: AbortSignal,
): AsyncGenerator<void> {
  const failures: unknown[] = [];
  let fresh = false;
  let ended = false;
  let wake: (() => void) | undefined;
  const decoder = new (process.getBuiltinModule('node:string_decoder').StringDecoder)();
  response.on('data', (bytes: Buffer) => {
    try {
      if (!failures.length) take(decoder.write(bytes));
    } catch (error) {
      failures.push(error);
    }
    if (!wake) response.pause();
    fresh = true;
    wake?.();
  });
  const stopWatching = process.getBuiltinModule('node:stream').finished(response, (error) => {
    if (error) failures.push(signal?.aborted ? signal.reason : broken(error));
    ended = true;
    wake?.();
  });
  try {
    while (fresh || !(ended || failures.length)) {
      if (!fresh) {
        response.resume();
        await new Promise<void>((resolve) => (wake = resolve));
        wake = undefined;
      }
      fresh = false;
      yield;
    }
    if (failures.length) throw failures[0];
  } finally {
    stopWatching();
    response.destroy();
  }
}

/** Whether the server keeps the response open after its last event. If not, reading to the end lets the socket be reused. */
export async function staysOpen(response: IncomingMessage): Promise<boolean> {
  if (!response.complete) await new Promise((resolve) => setImmediate(resolve));
  return !response.complete;
}

/** The body as text, cut short once it passes `limit` characters. */
export async function readText(response: IncomingMessage, limit: number, signal?: AbortSignal): Promise<string> {
  let text = '';
  for await (const _ of packets(response, (more) => (text += more), signal)) if (text.length > limit) break;
  return text;
}

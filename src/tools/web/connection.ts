import type { LookupAddress } from 'node:dns';
import type { IncomingMessage } from 'node:http';
import type { LookupFunction } from 'node:net';
import { getProxyForUrl } from 'proxy-from-env';
import { bareHost, type DnsLookup, isPrivateAddress, looksPrivate, systemLookup } from '../../system/addresses.ts';
import { errorCode, errorMessage } from '../../system/errors.ts';
import { unlessAborted } from '../abort.ts';

export interface WebRequest {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string;
}

export interface ConnectionOptions {
  proxy?: string;
  /** The user has said that this host is on a private network. */
  private?: boolean;
  lookup?: DnsLookup;
}

const unreachable = (url: URL, error: unknown): Error =>
  new Error(`Can't reach ${url.origin} (${errorCode(error) ?? errorMessage(error)}).`);

/** Makes the connection use the addresses that were checked, which prevents DNS rebinding. */
const pinnedTo =
  (addresses: LookupAddress[]): LookupFunction =>
  (_, { all }, done) => {
    const [{ address, family }] = addresses as [LookupAddress];
    // Node expects an answer to come later, and would miss the failure of a connection made at once.
    setImmediate(() => done(null, all ? addresses : address, family));
  };

async function connect(
  { url, method, headers, body }: WebRequest,
  route: ConnectionOptions,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const proxy = route.proxy ?? getProxyForUrl(url.href);
  const addresses = await (route.lookup ?? systemLookup)(bareHost(url)).catch((error) => {
    // Behind some proxies, only the proxy can look up a name.
    if (proxy) return [];
    throw unreachable(url, error);
  });
  if (!route.private && !looksPrivate(url) && addresses.some(({ address }) => isPrivateAddress(address))) {
    throw new Error(`Refused: ${url.hostname} is a public name for a private address.`);
  }
  signal.throwIfAborted();
  // With no agent there is no pool, whose sockets may lead to addresses that were never checked.
  const path = proxy
    ? await (await import('../../model/proxy.ts')).throughProxy(proxy, url)
    : { agent: false, lookup: pinnedTo(addresses) };
  const client = process.getBuiltinModule(url.protocol === 'https:' ? 'node:https' : 'node:http');
  const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) };
  return new Promise((resolve, reject) => {
    client
      .request(url, { ...path, method, headers: { 'user-agent': 'tiller', ...headers, ...length }, signal }, resolve)
      .on('error', (error) => reject(unreachable(url, error)))
      .end(body);
  });
}

/** Sends one request, and returns once the headers are in. It follows no redirect. */
export function open(request: WebRequest, route: ConnectionOptions, signal: AbortSignal): Promise<IncomingMessage> {
  return unlessAborted(connect(request, route, signal), signal);
}

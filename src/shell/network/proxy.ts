// The only way out of the sandbox: a proxy that speaks HTTP, CONNECT and SOCKS5 on one port.
import { once } from 'node:events';
import {
  type ClientRequest,
  createServer,
  type IncomingMessage,
  type RequestOptions,
  request,
  type ServerResponse,
} from 'node:http';
import { isIP, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { urlToHttpOptions } from 'node:url';
import { errorMessage } from '../../system/errors.ts';
import type { Environment } from '../environment.ts';
import { connectToAny, splice } from './sockets.ts';

/** Where a connection goes: to addresses that were checked, or through the user's own proxy. */
export type Route =
  { kind: 'direct'; addresses: string[] } | { kind: 'proxy'; proxy: URL } | { kind: 'refused'; reason: string };

export interface ProxyOptions {
  route(host: string, port: number): Promise<Route>;
  /** Answers a request for the proxy itself. */
  serve(path: string): Promise<string>;
}

class Refused extends Error {}

const SOCKS = { version: 5, noLogin: 0, connect: 1, ipv4: 1, name: 3, ok: 0, notAllowed: 2, unreachable: 4 };

export function proxyVariables(port: number, proxiesLoopback: boolean): Environment {
  const http = `http://127.0.0.1:${port}`;
  // Some libraries fail at once if ALL_PROXY names a SOCKS proxy.
  const usual = { http_proxy: http, https_proxy: http, all_proxy: http, socks_proxy: `socks5h://127.0.0.1:${port}` };
  const pairs = Object.entries({ ...usual, no_proxy: proxiesLoopback ? '' : 'localhost,127.0.0.1,::1,0.0.0.0' });
  return {
    ...Object.fromEntries(pairs.flatMap(([name, value]) => [name, name.toUpperCase()].map((each) => [each, value]))),
    npm_config_proxy: http,
    npm_config_https_proxy: http,
    YARN_HTTPS_PROXY: http,
    NODE_USE_ENV_PROXY: '1',
  };
}

function requestToProxy(proxy: URL, options: RequestOptions): ClientRequest {
  const { hostname, port, auth } = urlToHttpOptions(proxy);
  const login = auth ? { 'proxy-authorization': `Basic ${Buffer.from(auth).toString('base64')}` } : {};
  const send = proxy.protocol === 'https:' ? process.getBuiltinModule('node:https').request : request;
  return send({ ...options, hostname, port, agent: false, headers: { ...options.headers, ...login } });
}

const isHttpProxy = (way: Route): way is Route & { kind: 'proxy' } =>
  way.kind === 'proxy' && !way.proxy.protocol.startsWith('socks');

/** A socket to the host itself: directly, or through the user's SOCKS proxy. */
async function socketTo(way: Route, host: string, port: number): Promise<Socket> {
  if (way.kind === 'refused') throw new Refused(way.reason);
  if (way.kind === 'direct') return connectToAny(way.addresses, port);
  const { connectThroughSocks } = await import('../../system/socks.ts');
  return (await connectThroughSocks(way.proxy, host, port)).unref();
}

async function tunnel({ route }: ProxyOptions, host: string, port: number): Promise<Duplex> {
  const way = await route(host, port);
  if (!isHttpProxy(way)) return socketTo(way, host, port);
  const path = `${host.includes(':') ? `[${host}]` : host}:${port}`;
  const [response, socket, head] = await once(
    requestToProxy(way.proxy, { method: 'CONNECT', path, headers: { host: path } }).end(),
    'connect',
  );
  socket.unshift(head);
  if (response.statusCode === 200) return socket.unref();
  socket.destroy();
  throw new Error(`Your proxy answered ${response.statusCode}.`);
}

/** The URL parser gives every spelling of a name or an address one form. */
function destination(url: string, defaultPort: number): [host: string, port: number] {
  const { hostname, port } = urlToHttpOptions(new URL(url));
  return [(hostname ?? '').replace(/\.$/, ''), Number(port ?? defaultPort)];
}

/** Some clients send an https URL without a tunnel, and leave the encryption to the proxy. */
async function openRequest(options: ProxyOptions, url: string, common: RequestOptions): Promise<ClientRequest> {
  const { protocol, host: authority, pathname, search } = new URL(url);
  const [host, port] = destination(url, protocol === 'https:' ? 443 : 80);
  const over = (socket: Duplex): ClientRequest =>
    request({ ...common, path: pathname + search, createConnection: () => socket.resume() });
  if (protocol === 'https:') {
    const socket = await tunnel(options, host, port);
    return over(process.getBuiltinModule('node:tls').connect({ socket, host, servername: isIP(host) ? '' : host }));
  }
  const way = await options.route(host, port);
  if (!isHttpProxy(way)) return over(await socketTo(way, host, port));
  return requestToProxy(way.proxy, { ...common, path: `http://${authority}${pathname}${search}` });
}

/** On macOS the user's browser can reach the proxy's port. */
const isFromWebPage = ({ headers }: IncomingMessage): boolean =>
  'sec-fetch-site' in headers || !headers.host?.startsWith('127.0.0.1:');

async function forwardRequest(
  options: ProxyOptions,
  incoming: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { method, url = '' } = incoming;
  if (url.startsWith('/')) {
    if (isFromWebPage(incoming)) throw new Refused('This is not for web pages.');
    return void response.end(await options.serve(url));
  }
  const { 'proxy-connection': _, 'proxy-authorization': __, ...own } = incoming.headers;
  const headers = { ...own, host: new URL(url).host, connection: 'close' };
  const outgoing = await openRequest(options, url, { method, headers });
  if (incoming.socket.destroyed) return void outgoing.on('error', () => {}).destroy();
  response.on('close', () => outgoing.destroy());
  const [answer] = (await once(incoming.pipe(outgoing.on('error', () => {})), 'response')) as [IncomingMessage];
  answer.on('error', () => response.destroy()).pipe(response.writeHead(answer.statusCode ?? 502, answer.rawHeaders));
}

const statusOf = (error: unknown): number => (error instanceof Refused ? 403 : 502);

async function answerConnect(options: ProxyOptions, target: string, client: Duplex, head: Buffer): Promise<void> {
  try {
    const far = await tunnel(options, ...destination(`http://${target}`, 80));
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    far.write(head);
    splice(client, far);
  } catch (error) {
    const why = error instanceof Refused ? "Refused by Tiller's sandbox" : 'Bad Gateway';
    client.end(`HTTP/1.1 ${statusOf(error)} ${why}\r\n\r\n${errorMessage(error)}\n`);
  }
}

async function readBytes(socket: Socket, length: number): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  while (bytes.length < length) {
    // What has come is always taken. Left in the buffer, it would fire `readable` for ever, and freeze Tiller.
    const piece = socket.read(Math.min(length - bytes.length, socket.readableLength || 1));
    if (piece) bytes = Buffer.concat([bytes, piece]);
    else if (socket.readableEnded) throw new Error('The client has gone.');
    else await once(socket, 'readable');
  }
  return bytes;
}

async function readSocksHost(client: Socket, type: number | undefined): Promise<string> {
  if (type === SOCKS.ipv4) return (await readBytes(client, 4)).join('.');
  if (type !== SOCKS.name) return `[${(await readBytes(client, 16)).toString('hex').match(/.{4}/g)?.join(':')}]`;
  return String(await readBytes(client, (await readBytes(client, 1)).readUInt8()));
}

/** RFC 1928, from just after the first byte. */
async function answerSocks(options: ProxyOptions, client: Socket): Promise<void> {
  const reply = (code: number): Buffer => Buffer.of(SOCKS.version, code, 0, SOCKS.ipv4, 0, 0, 0, 0, 0, 0);
  await readBytes(client, (await readBytes(client, 1)).readUInt8());
  client.write(Buffer.of(SOCKS.version, SOCKS.noLogin));
  const [, command, , type] = await readBytes(client, 4);
  const host = await readSocksHost(client, type);
  const port = (await readBytes(client, 2)).readUInt16BE();
  try {
    if (command !== SOCKS.connect) throw new Refused();
    const far = await tunnel(options, destination(`http://${host}`, port)[0], port);
    client.write(reply(SOCKS.ok));
    splice(client, far);
  } catch (error) {
    client.end(reply(error instanceof Refused ? SOCKS.notAllowed : SOCKS.unreachable));
  }
}

export function serveProxy(listener: Server, options: ProxyOptions): void {
  const http = createServer({ requestTimeout: 0 }, (incoming, response) =>
    forwardRequest(options, incoming, response).catch((error) =>
      response.headersSent ? response.destroy() : response.writeHead(statusOf(error)).end(`${errorMessage(error)}\n`),
    ),
  ).on('connect', ({ url = '' }, client, head) => answerConnect(options, url, client, head));
  async function accept(client: Socket): Promise<unknown> {
    const first = await readBytes(client, 1);
    if (first[0] === SOCKS.version) return answerSocks(options, client);
    client.unshift(first);
    http.emit('connection', client);
    return client.resume();
  }
  listener.on('connection', (client: Socket) =>
    accept(client.on('error', () => {}).unref()).catch(() => client.destroy()),
  );
}

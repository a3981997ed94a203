// On Linux, a conversation's commands share one network namespace, which has a loopback and nothing else.
import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, existsSync, openSync, readlinkSync, readSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { TillerError } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import type { SocketRequest } from './namespace-process.ts';
import { connectLoopback, listenOn, splice } from './sockets.ts';
import type { Loopback, LoopbackOptions } from './types.ts';

const POLL_MS = 250;
const START_MS = 20_000;
/** More than any project's servers, and few enough that a runaway script can't take all of the machine's ports. */
const MAX_PORTS = 200;

interface Namespace {
  pid: number;
  child: ChildProcess;
  listen(port: number): Promise<Server | undefined>;
  connect(port: number): Promise<Socket | undefined>;
}

function startNamespace(launcher: string[]): Promise<Namespace> {
  const script = join(__filename, '../../dist/namespace-process.cjs');
  const [program = '', ...args] = [...launcher, process.execPath, script, readlinkSync('/proc/self/ns/net')];
  const env = { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };
  const child = spawn(program, args, { cwd: '/', env, detached: true, stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  const waiting = new Map<number, (handle: never) => void>();
  let lastId = 0;
  const request = <Handle>(action: SocketRequest['action'], port: number): Promise<Handle | undefined> =>
    new Promise((resolve) => {
      waiting.set(++lastId, resolve);
      child.send({ id: lastId, action, port }, (error) => error && resolve(undefined));
    });
  return new Promise((resolve, reject) => {
    const fail = (): void => {
      for (const settle of waiting.values()) settle(undefined as never);
      reject(new TillerError("The sandbox's network did not start.", '`tiller check` says why.'));
    };
    child.on('error', fail).on('exit', fail);
    const deadline = setTimeout(() => child.kill('SIGKILL'), START_MS).unref();
    child.on('message', ({ id, pid }: { id: number; pid?: number }, handle) => {
      clearTimeout(deadline);
      if (pid)
        resolve({ pid, child, listen: (port) => request('listen', port), connect: (port) => request('connect', port) });
      waiting.get(id)?.(handle as never);
      waiting.delete(id);
    });
  });
}

/** A table of sockets, up to the first that is not listening. Listeners come first, and the rest is slow to make. */
function startOfTable(path: string): string {
  if (!existsSync(path)) return '';
  const descriptor = openSync(path, 'r');
  const row = Buffer.alloc(150);
  let text = '';
  try {
    for (let length = 1; length && !/: \w+:\w{4} \w+:\w{4} (?!0A)\w\w /.test(text.slice(-400)); ) {
      length = readSync(descriptor, row);
      text += row.toString('latin1', 0, length);
    }
    return text;
  } finally {
    closeSync(descriptor);
  }
}

/** How many TCP sockets a process's network namespace has, over IPv4 and over IPv6. Zero if that is not known. */
const socketCounts = (pid: number | 'self'): number[] =>
  ['sockstat', 'sockstat6'].map((name) =>
    Number(/^TCP6?: inuse (\d+)/m.exec(readIfPresent(`/proc/${pid}/net/${name}`) ?? '')?.[1] ?? 0),
  );

/**
 * The TCP ports that are listened on in a process's network namespace. The kernel takes milliseconds to write even an
 * empty table, so none is read if the only sockets are the `known` listeners that Tiller holds.
 */
function listeningPorts(pid: number | 'self', known = 0): number[] {
  const counts = socketCounts(pid);
  const total = counts.reduce((sum, count) => sum + count);
  if (known && total === known) return [];
  const names = ['tcp', 'tcp6'].filter((_, index) => counts[index] || !total);
  const tables = names.map((name) => startOfTable(`/proc/${pid}/net/${name}`)).join('');
  const rows = tables.matchAll(/^ *\d+: \w+:(\w{4}) \w+:0000 0A /gm);
  return [...new Set(Array.from(rows, ([, port = '']) => Number.parseInt(port, 16)))];
}

/** Listeners that carry connections across the edge of the namespace, one for each wanted port. */
function relays(
  listen: (port: number) => Promise<Server | undefined>,
  dial: (port: number) => Promise<Socket | undefined>,
): { ports: Map<number, Server>; update(wanted: number[]): Promise<void> } {
  const ports = new Map<number, Server>();
  async function open(port: number): Promise<void> {
    const server = await listen(port).catch(() => undefined);
    if (server) ports.set(port, server.unref());
    server?.on('connection', async (near: Socket) => {
      near.allowHalfOpen = true;
      near.on('error', () => {}).unref();
      const far = await dial(port).catch(() => undefined);
      if (far && !near.destroyed) return splice(near, far.unref());
      far?.destroy();
      near.destroy();
    });
  }
  async function update(wanted: number[]): Promise<void> {
    for (const [port, server] of ports) if (!wanted.includes(port) && ports.delete(port)) server.close();
    await Promise.all(
      wanted
        .filter((port) => !ports.has(port))
        .slice(0, MAX_PORTS - ports.size)
        .map(open),
    );
  }
  return { ports, update };
}

/**
 * A server that a command starts is forwarded to the same port of the user's 127.0.0.1. The ports of the user's own
 * servers are taken inside too, and a connection to one goes through if `mayReach` agrees.
 */
export async function openNamespace(launcher: string[], options: LoopbackOptions): Promise<Loopback> {
  const { pid, child, listen, connect } = await startNamespace(launcher);
  const proxy = await listen(0);
  if (!proxy) {
    if (child.connected) child.disconnect();
    throw new TillerError("The sandbox's network did not start.");
  }
  const proxyPort = (proxy.address() as { port: number }).port;
  const forwarded = relays((port) => listenOn(createServer(), port), connect);
  const borrowed = relays(listen, async (port) => ((await options.mayReach(port)) ? connectLoopback(port) : undefined));
  const ownPorts = (): number[] =>
    listeningPorts(pid, 1 + borrowed.ports.size).filter((port) => port !== proxyPort && !borrowed.ports.has(port));
  const usersPorts = (): number[] => listeningPorts('self').filter((port) => !forwarded.ports.has(port));

  // One update at a time, so that neither side takes the other's new listener for a server.
  let updating: Promise<unknown> = Promise.resolve();
  const inTurn = (update: () => Promise<void>): Promise<unknown> => (updating = updating.then(update).catch(() => {}));
  const mayForward = (port: number): boolean => !options.isPrivate && !options.reservedPorts().includes(port);
  const forward = (): Promise<unknown> => inTurn(() => forwarded.update(ownPorts().filter(mayForward)));
  const timer = setInterval(() => (options.isBusy() || forwarded.ports.size) && forward(), POLL_MS).unref();
  for (const handle of [child, child.channel, proxy]) handle?.unref();

  return {
    proxy,
    proxiesLoopback: false,
    isOpen: () => child.connected,
    ownAddresses: (port) => (forwarded.ports.has(port) ? ['127.0.0.1'] : []),
    usersPorts: () => {
      const own = ownPorts();
      return usersPorts().filter((port) => !own.includes(port));
    },
    async reachable({ allowed, undecided }) {
      child.channel?.ref();
      await inTurn(() => borrowed.update([...allowed, ...undecided]));
      child.channel?.unref();
      return { proxyPort, namespaceOf: pid };
    },
    forward,
    close() {
      clearInterval(timer);
      for (const each of [forwarded, borrowed]) void inTurn(() => each.update([]));
      proxy.close();
      if (child.connected) child.disconnect();
    },
  };
}

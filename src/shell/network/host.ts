// On macOS, commands share the user's own loopback. Each may connect to the ports that it is given when it starts.
import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { listenOn } from './sockets.ts';
import { taggedProcesses } from './tagged.ts';
import type { Loopback, LoopbackOptions } from './types.ts';

/** The TCP ports that are listened on. One is the conversation's own only if no other process listens on it too. */
function listeningPorts(tag: string): { own: number[]; users: number[] } {
  const options = { encoding: 'utf8', timeout: 10_000 } as const;
  const table = spawnSync('lsof', ['-nPw', '-iTCP', '-sTCP:LISTEN', '-Fpn'], options).stdout ?? '';
  const tagged = taggedProcesses(tag);
  const [own, users] = [new Set<number>(), new Set<number>()];
  for (const record of table.split(/^p/m)) {
    const ports = tagged.has(Number.parseInt(record, 10)) ? own : users;
    for (const [, port] of record.matchAll(/^n.*:(\d+)$/gm)) ports.add(Number(port));
  }
  return { own: [...own].filter((port) => !users.has(port)), users: [...users] };
}

export async function openHostLoopback(options: LoopbackOptions): Promise<Loopback> {
  const tag = randomUUID();
  const proxy = (await listenOn(createServer(), 0)).unref();
  const proxyPort = (proxy.address() as AddressInfo).port;
  const watchdog = spawn(process.execPath, [join(__filename, '../../dist/watchdog-process.cjs')], {
    cwd: '/',
    env: { PATH: process.env.PATH, LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const lifeline = (watchdog.stdin as Socket).on('error', () => {}).unref();
  watchdog.on('error', () => lifeline.destroy()).unref();
  lifeline.write(tag);
  // Looking takes two programs, so it is skipped while nothing of the conversation's runs.
  const ownPorts = (): number[] => (options.isBusy() ? listeningPorts(tag).own : []);
  return {
    proxy,
    // A server that starts after a command does is open to it only through the proxy.
    proxiesLoopback: true,
    isOpen: () => lifeline.writable,
    usersPorts: () => listeningPorts(tag).users.filter((port) => port !== proxyPort),
    ownAddresses: (port) => (port === proxyPort || ownPorts().includes(port) ? ['127.0.0.1', '::1'] : []),
    reachable: async ({ allowed }) => ({
      proxyPort,
      tag,
      ports: [...allowed, ...ownPorts()],
      reservedPorts: options.reservedPorts(),
    }),
    forward: async () => {},
    close() {
      proxy.close();
      lifeline.end();
    },
  };
}

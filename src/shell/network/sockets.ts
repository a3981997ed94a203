import { connect, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';

/** The socket is paused, so that nothing is read before it has a reader. It does not keep Tiller running. */
function connectTo(host: string, port: number): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = connect({ host, port, allowHalfOpen: true }).pause().unref();
    socket.on('connect', () => resolve(socket)).on('error', reject);
  });
}

/** Tries each address in turn. */
export function connectToAny(addresses: string[], port: number): Promise<Socket> {
  const [first = '', ...rest] = addresses;
  return connectTo(first, port).catch((error) => (rest.length ? connectToAny(rest, port) : Promise.reject(error)));
}

export const connectLoopback = (port: number): Promise<Socket> => connectToAny(['127.0.0.1', '::1'], port);

export function listenOn(server: Server, port: number): Promise<Server> {
  return new Promise((resolve, reject) => server.on('error', reject).listen(port, '127.0.0.1', () => resolve(server)));
}

/** Passes data both ways, until each side has ended or one has failed. */
export function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    from.allowHalfOpen = true;
    from.on('error', () => to.destroy()).on('close', () => to.end(() => to.destroy()));
    if (from.destroyed) to.destroy();
    else from.pipe(to);
  }
}

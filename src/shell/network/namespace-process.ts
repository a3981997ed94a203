// The process that keeps a conversation's network namespace alive. It opens sockets there and hands them to Tiller,
// which is outside. When Tiller goes, however that happens, it kills all that is left in the namespace.
import { readdirSync, readlinkSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { connectLoopback, listenOn } from './sockets.ts';

export interface SocketRequest {
  id: number;
  action: 'listen' | 'connect';
  port: number;
}

function killNamespace(): void {
  const own = readlinkSync('/proc/self/ns/net');
  for (const pid of readdirSync('/proc').map(Number).filter(Number.isInteger)) {
    try {
      if (pid !== process.pid && readlinkSync(`/proc/${pid}/ns/net`) === own) process.kill(pid, 'SIGKILL');
    } catch {
      // It has ended, or is another user's.
    }
  }
}

process.on('message', async ({ id, action, port }: SocketRequest) => {
  const opening: Promise<Server | Socket> =
    action === 'listen' ? listenOn(createServer(), port) : connectLoopback(port);
  const handle = await opening.catch(() => undefined);
  process.send?.({ id }, handle, () => handle && 'close' in handle && handle.close());
});
process.on('disconnect', () => {
  // A mistake in starting this process must never make it kill the user's own programs.
  if (readlinkSync('/proc/self/ns/net') !== process.argv[2]) killNamespace();
  process.exit();
});
process.send?.({ id: 0, pid: process.pid });

// What Tiller and the process that keeps the model warm say to each other: one JSON value a line, one job a connection.
import { readdirSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { stateFolder } from '../../system/folders.ts';
import type { FailureKind } from '../types.ts';
import type { Ending, Job } from './engine.ts';
import type { TextEvent } from './reply.ts';

export type Order = { type: 'job'; job: Job } | { type: 'retire' };
export type Report =
  | TextEvent
  | { type: 'ending'; ending: Ending }
  | { type: 'failure'; message: string; hint?: string; kind?: FailureKind };

/** Only its owner can enter this folder, which is what keeps the sockets in it private. */
export const socketFolder = (): string => join(stateFolder(), 'warm');

export function send(socket: Socket, message: Order | Report): void {
  socket.write(`${JSON.stringify(message)}\n`);
}

export async function* received<Message>(socket: Socket): AsyncGenerator<Message> {
  const lines = createInterface({ input: socket });
  socket.on('close', () => lines.close());
  for await (const line of lines) yield JSON.parse(line);
}

/** Undefined if nothing listens there. */
export function dial(path: string): Promise<Socket | undefined> {
  return new Promise((resolve) => {
    const socket = connect(path, () => resolve(socket)).on('error', () => resolve(undefined));
  });
}

/** Has every warm process but the one at `spared` finish its jobs and exit, and says how many there were. */
export async function retireServers(spared?: string): Promise<number> {
  const folder = socketFolder();
  const paths = readdirSync(folder).map((name) => join(folder, name));
  const sockets = await Promise.all(paths.filter((path) => path.endsWith('.sock') && path !== spared).map(dial));
  const live = sockets.filter((socket) => socket !== undefined);
  for (const socket of live) send(socket.resume(), { type: 'retire' });
  await Promise.all(live.map((socket) => new Promise((resolve) => socket.on('close', resolve))));
  return live.length;
}

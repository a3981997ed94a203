// The background process that holds the model, and the part of the prompt that it has already read.
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { locateAddon } from '../../system/addons.ts';
import { errorMessage } from '../../system/errors.ts';
import { tryLock } from '../../system/lock.ts';
import type { ModelError } from '../types.ts';
import { type Engine, type Job, loadEngine } from './engine.ts';
import { RUNTIME } from './runtime.ts';
import { type Order, received, retireServers, send } from './wire.ts';

const IDLE_MS = 10 * 60_000;
const CHECK_MS = 250;

async function work(loading: Promise<Engine>, job: Job, socket: Socket): Promise<void> {
  const hangUp = new AbortController();
  socket.on('close', () => hangUp.abort());
  try {
    const events = (await loading).complete(job, hangUp.signal);
    let step = await events.next();
    for (; !step.done; step = await events.next()) send(socket, step.value);
    send(socket, { type: 'ending', ending: step.value });
  } catch (error) {
    const { hint, kind } = error as Partial<ModelError>;
    send(socket, { type: 'failure', message: errorMessage(error), hint, kind });
  }
}

/** Serves jobs until it has been idle for a while, is retired, or finds its socket gone. */
export async function serveModel(
  path: string,
  model: string,
  contextTokens: number,
  signal: AbortSignal,
): Promise<void> {
  const release = tryLock(`${path}.lock`);
  if (!release) return;
  let wantedUntil = Date.now() + IDLE_MS;
  let retired = false;
  let jobs = 0;
  const loading = locateAddon(RUNTIME).then((runtime) => loadEngine(runtime, model, contextTokens, signal));
  // The job that started this process is told why, and the next one tries afresh.
  loading.catch(() => sleep(1000)).then((engine) => (retired ||= !engine), undefined);

  async function attend(socket: Socket): Promise<void> {
    for await (const order of received<Order>(socket)) {
      if (order.type === 'retire') {
        retired = true;
        continue;
      }
      jobs++;
      await work(loading, order.job, socket);
      wantedUntil = Date.now() + IDLE_MS;
      jobs--;
    }
  }

  rmSync(path, { force: true });
  const server = createServer((socket) => void attend(socket.on('error', () => {})).catch(() => socket.destroy()));
  await once(server.listen(path), 'listening');
  // One model at a time is enough to hold in memory.
  void retireServers(path).catch(() => {});
  while (!signal.aborted && (jobs > 0 || (!retired && Date.now() < wantedUntil && existsSync(path))))
    await sleep(CHECK_MS);
  server.close();
  release();
}

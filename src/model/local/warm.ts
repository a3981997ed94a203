// An engine that hands its jobs to the warm process, and starts that when the first job comes.
import { spawn } from 'node:child_process';
import { existsSync, realpathSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { basename, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { version } from '../../../package.json';
import { TillerError } from '../../system/errors.ts';
import { makePrivateFolder } from '../../system/files.ts';
import { folderKey } from '../../system/folders.ts';
import { ModelError } from '../types.ts';
import type { Engine } from './engine.ts';
import { dial, type Report, received, send, socketFolder } from './wire.ts';

/** The shortest limit on a socket's path, which is macOS's. */
const MAX_SOCKET_BYTES = 103;
const START_MS = 30_000;
const MOST_STARTS = 5;
/** All that the process needs to find its files. No key is among them. */
const INHERITED = ['HOME', 'PATH', 'XDG_CACHE_HOME', 'XDG_STATE_HOME'];

async function reach(path: string, words: string[], signal: AbortSignal): Promise<Socket> {
  let starting = false;
  let starts = 0;
  for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(20, undefined, { signal })) {
    const socket = await dial(path);
    if (socket) return socket;
    // A process that finds another still holding the socket's lock exits, so it may take a second one.
    if (starting) continue;
    if (++starts > MOST_STARTS) break;
    starting = true;
    const env = Object.fromEntries(INHERITED.map((name) => [name, process.env[name]]));
    const ended = (): void => {
      starting = false;
    };
    spawn(process.execPath, words, { cwd: '/', env, detached: true, stdio: 'ignore' })
      .on('exit', ended)
      .on('error', ended)
      .unref();
  }
  throw new TillerError(
    "The embedded model's background process did not start.",
    `Check that ${socketFolder()} is writable.`,
  );
}

/** Undefined where there can be no such process: on Windows, under too long a path, or outside Tiller's own command. */
export function warmEngine(model: string, contextTokens: number): Engine | undefined {
  const program = existsSync(process.argv[1] ?? '') ? realpathSync(process.argv[1] ?? '') : '';
  if (process.platform === 'win32' || basename(program) !== 'tiller.cjs') return undefined;
  // Another build of Tiller, or a changed model, gets a process of its own.
  const stamps = [join(program, '../../dist/main.js'), model].map((file) => `${file} ${statSync(file).mtimeMs}`);
  const path = join(socketFolder(), `${folderKey([version, contextTokens, ...stamps].join()).slice(-16)}.sock`);
  if (Buffer.byteLength(path) > MAX_SOCKET_BYTES) return undefined;
  return {
    async *complete(job, signal) {
      makePrivateFolder(socketFolder());
      const socket = await reach(path, [program, 'model-server', path, resolve(model), String(contextTokens)], signal);
      const hangUp = (): void => void socket.destroy();
      signal.addEventListener('abort', hangUp);
      try {
        signal.throwIfAborted();
        send(socket, { type: 'job', job });
        for await (const report of received<Report>(socket)) {
          if (report.type === 'ending') return report.ending;
          if (report.type === 'failure') throw new ModelError(report.kind ?? 'fatal', report.message, report.hint);
          yield report;
        }
        signal.throwIfAborted();
        throw new ModelError(
          'transient',
          "The embedded model's background process ended.",
          'It may have run out of memory.',
        );
      } finally {
        signal.removeEventListener('abort', hangUp);
        hangUp();
      }
    },
  };
}

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { wordsOf } from '../../review/rules.ts';
import { errorCode } from '../../system/errors.ts';
import { resolvePath } from '../../system/paths.ts';
import { expand, expandMap, requireVariable } from '../configured/options.ts';
import type { ToolSetup } from '../configured/source.ts';
import { outputMeter } from './meter.ts';
import type { ServerOptions } from './options.ts';

/** What a program needs to find its files and the network. Any other variable may be a key, and must be named. */
const INHERITED =
  /^(HOME|PATH|USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|TMPDIR|TE?MP|XDG_\w+|DISPLAY|(HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(LOCAL)?APPDATA|COMSPEC|PATHEXT|PROGRAMFILES|SYSTEM(ROOT|DRIVE)|USERPROFILE)$/i;
const STDERR_CHARACTERS = 4000;
/** How long to wait for output after the server exits, since a child of it may keep the pipes open. */
const LINGER_MS = 100;
/** Kills the server's process group once Tiller's end of the pipe closes. Unlike an exit handler, it works after SIGKILL. */
const WATCHDOG = 'read _; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"';

function start(
  setup: ToolSetup,
  { command = [], args, env, cwd = '.' }: ServerOptions,
): ChildProcessWithoutNullStreams {
  const folder = resolvePath(setup.folder, expand(setup, cwd));
  if (!existsSync(folder)) throw new Error(`there is no folder ${folder}`);
  const isLine = typeof command === 'string' && !args && !existsSync(resolvePath(folder, command));
  const words = isLine ? wordsOf(command) : [command].flat();
  const [program = '', ...rest] = [...words, ...(args ?? [])].map((word) =>
    expand(setup, word.startsWith('~/') ? resolvePath(folder, word) : word),
  );
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name)));
  const named = Array.isArray(env)
    ? Object.fromEntries(env.map((name) => [name, requireVariable(setup, name)]))
    : expandMap(setup, env);
  // In a group of its own it is spared the terminal's Ctrl+C, and can be ended with all that it started.
  const detached = process.platform !== 'win32';
  return spawn(program, rest, { cwd: folder, env: { ...inherited, ...named }, detached, windowsHide: true });
}

/** Returns the function that ends the server, and waits until it has. Windows ends a program's children with it. */
function watch(child: ChildProcessWithoutNullStreams): () => Promise<unknown> {
  if (process.platform === 'win32') return async () => child.kill();
  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, String(child.pid)], {
    env: { PATH: process.env.PATH },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  watchdog.on('error', () => child.kill());
  const ended = new Promise((resolve) => watchdog.on('close', resolve));
  return () => {
    watchdog.stdin.destroy();
    return ended;
  };
}

/** Pauses after each chunk, so that heavy output can't starve timers and key presses. */
function readThrottled(stream: Readable, restMs: number, take: (chunk: Buffer) => void): void {
  stream.on('data', (chunk: Buffer) => {
    take(chunk);
    stream.pause();
    setTimeout(() => stream.resume(), restMs);
  });
}

/** Unlike the SDK's transport, this ends the whole process group, as `npx` needs. `onEnd` gets the cause of a failure. */
export function stdioTransport(setup: ToolSetup, options: ServerOptions, onEnd: (cause: string) => void): Transport {
  const buffer = new ReadBuffer({ maxBufferSize: Number.POSITIVE_INFINITY });
  let meter = outputMeter();
  let running: { child: ChildProcessWithoutNullStreams; stop(): Promise<unknown> } | undefined;
  let stopped: Promise<unknown> | undefined;
  let stderr = '';

  function end(cause?: string): void {
    if (!running) return;
    const { child, stop } = running;
    running = undefined;
    stopped = stop();
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    if (cause) onEnd(cause);
    transport.onclose?.();
  }

  function deliver(): void {
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        transport.onmessage?.(message);
      } catch {
        // Servers print logs between their messages, some as JSON.
      }
    }
  }

  const transport: Transport = {
    async start() {
      const child = start(setup, options);
      await once(child, 'spawn').catch((error) => {
        throw new Error(`can't run ${child.spawnfile} (${errorCode(error)})`);
      });
      running = { child, stop: watch(child) };
      child.stdin.on('error', () => {});
      readThrottled(child.stderr, 5, (chunk) => {
        stderr = (stderr + chunk).slice(-STDERR_CHARACTERS);
      });
      readThrottled(child.stdout, 0, (chunk) => {
        const excess = meter(chunk);
        if (excess) return end(excess);
        buffer.append(chunk);
        deliver();
      });
      child.on('exit', (status, signal) => {
        const said = (): string =>
          stderr
            .replace(/^\s+at .*\n/gm, '')
            .trim()
            .split('\n')
            .slice(-10)
            .join('\n');
        setTimeout(() => end(`it exited with ${signal ?? `status ${status}`}${said() && `:\n${said()}`}`), LINGER_MS);
      });
    },
    async send(message) {
      if ('method' in message && 'id' in message) meter = outputMeter();
      running?.child.stdin.write(serializeMessage(message));
    },
    async close() {
      end();
      await stopped;
    },
  };
  return transport;
}

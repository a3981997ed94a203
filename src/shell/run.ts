import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { errorCode, TillerError } from '../system/errors.ts';
import { bashPath, type Environment } from './environment.ts';
import { Output } from './output.ts';
import { fileHolding, type Pipe, realPipe } from './pipes.ts';
import { signaller } from './processes.ts';
import type { Launcher, SandboxPolicy } from './sandbox.ts';

/** Receives output as it comes. While a returned promise is pending, the command is held back. */
export type OutputListener = (chunk: Buffer, stream: 'stdout' | 'stderr') => Promise<void> | undefined;

export interface RunOptions {
  cwd: string;
  env: Environment;
  signal: AbortSignal;
  timeoutSeconds?: number;
  /** The time so far that does not count towards the timeout. */
  pausedMs?(): number;
  /**
   * `none`: no input and no terminal, and nothing outlives the command. `input`: it reads Tiller's input, and may ask
   * for a password. `screen`: it has the whole terminal, so its output is not seen.
   */
  attach: 'none' | 'input' | 'screen';
  /** Given to the command in place of any other input. */
  input?: Uint8Array;
  sandbox?: SandboxPolicy;
  /** Lets it become a job, under this name: with `onSuspend` when the user presses Ctrl+Z, or by itself after `afterMs`. */
  job?: { label: string; afterMs?: number; onSuspend?: boolean; secrets(): string[] };
  /** Keep stderr separate from stdout even with nothing attached. Their relative order is then lost. */
  apart?: boolean;
  onOutput?: OutputListener;
}

export interface RunResult {
  /** As bash reports it: 128 and the signal's number if it was killed. */
  status: number;
  stopped?: 'timeout' | 'interrupt';
  output: Output;
  /** It is still running, as this job. */
  job?: number;
}

/** Between asking a command to end and killing it. */
const GRACE_MS = 500;
/** How long to wait for more output after the exit, when something that the command left running holds the pipe. */
const LINGER_MS = 30;

const running = new Set<(signal: NodeJS.Signals) => void>();
process.on('exit', () => {
  for (const kill of running) kill('SIGKILL');
});

/** One pipe for both outputs keeps their order. Where a pipe is missing, Node's own is used. */
function outputPipes({ attach, apart }: RunOptions): [out?: Pipe, err?: Pipe] {
  const out = attach === 'screen' ? undefined : realPipe();
  return [out, (apart || attach === 'input') && out ? realPipe() : out];
}

function start(
  command: string,
  options: RunOptions,
  ownGroup: boolean,
  waiter: string[],
  launcher: Launcher | undefined,
): [ChildProcess, Readable[]] {
  const { cwd, env, attach, input } = options;
  const [out, err] = outputPipes(options);
  const pipes = [...new Set([out, err])].filter((pipe) => pipe !== undefined);
  const files = [input, launcher?.filter].map((bytes) => bytes && fileHolding(bytes));
  const stdin = files[0] ?? (attach === 'none' ? 'ignore' : 0);
  const outputs = attach === 'screen' ? [1, 2] : [out, err].map((pipe) => pipe?.write ?? ('pipe' as const));
  const [program = '', ...args] = [
    ...waiter,
    ...(launcher?.argv ?? []),
    bashPath(),
    '--norc',
    '-c',
    '--',
    command,
    'bash',
  ];
  const detached = ownGroup && process.platform !== 'win32';
  try {
    const child = spawn(program, args, { cwd, env, detached, stdio: [stdin, ...outputs, files[1]] });
    const streams = [...pipes.map(({ read }) => new Socket({ fd: read, writable: false })), child.stdout, child.stderr];
    return [child, streams.filter((stream) => stream !== null)];
  } catch (error) {
    for (const pipe of pipes) closeSync(pipe.read);
    throw new TillerError(errorCode(error) === 'E2BIG' ? 'The command is too long for bash.' : String(error));
  } finally {
    for (const file of [...files, ...pipes.map(({ write }) => write)]) if (file !== undefined) closeSync(file);
  }
}

/** Waits for what the command wrote before its exit, but not for a daemon that it left holding the pipe. */
function drain(stream: Readable): Promise<void> {
  return new Promise((resolve) => {
    if (stream.closed) return resolve();
    let held = false;
    stream.on('pause', () => {
      held = true;
    });
    // The pipe is polled once more between a timer and an immediate, however late the timer is.
    const timer = setInterval(
      () =>
        setImmediate(() => {
          if (!held && !stream.isPaused()) stream.destroy();
          held = false;
        }),
      LINGER_MS,
    );
    stream.on('close', () => {
      clearInterval(timer);
      resolve();
    });
  });
}

function collect(streams: Readable[], onOutput: OutputListener | undefined): Output {
  const output = new Output();
  for (const [index, stream] of streams.entries()) {
    stream.on('data', (chunk: Buffer) => {
      output.add(chunk);
      const room = onOutput?.(chunk, index ? 'stderr' : 'stdout');
      if (room) stream.pause();
      void room?.then(() => stream.resume());
    });
  }
  return output;
}

export async function runCommand(command: string, options: RunOptions): Promise<RunResult> {
  const { signal, attach, timeoutSeconds, onOutput, job, cwd, sandbox } = options;
  const sharesTerminal = attach !== 'none' && process.getBuiltinModule('node:tty').isatty(2);
  const jobs = job && {
    ...job,
    ...(await import('./detach.ts')),
    statusPath: (await import('./jobs.ts')).newStatusPath(),
  };
  const launcher = sandbox && (await import('./backend.ts')).sandboxBackend().launcher(sandbox, cwd);
  signal.throwIfAborted();
  const started = Date.now();
  if (jobs?.afterMs === 0) jobs.expectStatus(jobs.statusPath);
  const [child, streams] = start(command, options, !sharesTerminal, jobs?.waiterFor(jobs.statusPath) ?? [], launcher);
  const output = collect(streams, onOutput);
  const kill = child.pid ? signaller(child.pid, !sharesTerminal) : () => {};
  const timers: NodeJS.Timeout[] = [];
  let stopped: RunResult['stopped'];
  const stop = (reason: RunResult['stopped']): void => {
    stopped ??= reason;
    kill('SIGTERM');
    timers.push(setTimeout(kill, GRACE_MS, 'SIGKILL'));
  };
  const interrupt = (): void => stop('interrupt');
  const checkTime = (): void => {
    const left = started + (timeoutSeconds ?? 0) * 1000 + (options.pausedMs?.() ?? 0) - Date.now();
    if (left > 0) timers.push(setTimeout(checkTime, Math.min(left, 2 ** 31 - 1)));
    else stop('timeout');
  };
  if (timeoutSeconds) checkTime();
  signal.addEventListener('abort', interrupt);
  running.add(kill);
  let toBackground = (): void => {};
  try {
    const status = await new Promise<number | undefined>((resolve, reject) => {
      toBackground = () => resolve(undefined);
      if (job?.onSuspend) process.on('SIGTSTP', toBackground);
      if (job?.afterMs === 0) child.on('spawn', toBackground);
      else if (job?.afterMs) timers.push(setTimeout(toBackground, job.afterMs));
      child.on('exit', (code, name) => resolve(code ?? 128 + constants.signals[name ?? 'SIGKILL']));
      child.on('error', (error) => reject(new TillerError(`Can't start bash in ${cwd} (${errorCode(error)}).`)));
    });
    if (status === undefined && jobs) {
      jobs.expectStatus(jobs.statusPath);
      // Ctrl+Z has stopped whatever shares the terminal.
      kill('SIGCONT');
      const about = { command: jobs.label, cwd, started, ownGroup: !sharesTerminal, statusPath: jobs.statusPath };
      const soFar = output.text(Number.POSITIVE_INFINITY, String);
      return { status: 0, output, job: await jobs.detach(child, streams, about, soFar, jobs.secrets()) };
    }
    if (stopped || attach === 'none') kill('SIGKILL');
    if (stopped !== 'interrupt') await Promise.all(streams.map(drain));
    return { status: status ?? 0, stopped, output };
  } finally {
    running.delete(kill);
    process.off('SIGTSTP', toBackground);
    timers.forEach(clearTimeout);
    signal.removeEventListener('abort', interrupt);
    for (const stream of streams) stream.destroy();
  }
}

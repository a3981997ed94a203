import { spawn, spawnSync } from 'node:child_process';
import { chmodSync, closeSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { makeScratchFolder } from '../system/files.ts';
import { cacheFolder, stateFolder } from '../system/folders.ts';
import { isInside } from '../system/paths.ts';
import { isRoot, type OverlayMethod, overlayLauncher } from './bubblewrap.ts';
import { bashPath, type Environment } from './environment.ts';
import { Output } from './output.ts';
import { fileHolding } from './pipes.ts';
import { READ_ONLY } from './sandbox.ts';

export interface OverlayOptions {
  method: OverlayMethod;
  cwd: string;
  workspace: string;
  env: Environment;
  input?: Uint8Array;
  timeoutMs: number;
  signal: AbortSignal;
}

/** The workspace as a command left it. The folders last until `inspect` returns. */
export interface OverlayRun {
  status: number;
  stdout: Output;
  stderr: Output;
  /** Holds just what the command changed. */
  upper: string;
  /** The whole workspace, as the command sees it. */
  merged: string;
}

/** The sandbox stays up after the command, so that its view can be looked at. `cat` makes its outputs real pipes. */
const SCRIPT = `{ "$BASH" --norc -c -- "$1" bash 2>&1 >&6 4>&- 6>&- | cat >&2; echo "\${PIPESTATUS[0]}" >/dev/shm/.status; } 6>&1 | cat
cat /dev/shm/.status >&4; read -r <&4`;

export type OverlayResult<T> = { ok: true; value: T } | { ok: false; reason: string };

export function removeScratch(scratch: string): void {
  // The kernel leaves a folder with no permissions in `work`, and the command may have left more.
  if (!isRoot()) spawnSync('chmod', ['-R', 'u+rwx', scratch]);
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
}

/** Runs a command whose writes to the workspace go to a scratch layer. `inspect` looks at the result. */
export async function onOverlay<T>(
  command: string,
  options: OverlayOptions,
  inspect: (run: OverlayRun) => T,
): Promise<OverlayResult<T>> {
  const { method, cwd, workspace, env, input, timeoutMs, signal } = options;
  const scratch = makeScratchFolder(isInside(workspace, tmpdir()) ? '/dev/shm' : tmpdir());
  for (const name of ['upper', 'work', 'merged']) mkdirSync(join(scratch, name));
  chmodSync(join(scratch, 'upper'), statSync(workspace).mode);
  const hidden = [stateFolder(), cacheFolder()].filter((folder) => isInside(workspace, folder));
  const { argv, filter } = overlayLauncher({ ...READ_ONLY, hidden }, cwd, { method, folder: workspace, scratch });
  const [program = '', ...args] = [...argv, bashPath(), '--norc', '-c', SCRIPT, 'bash', command];
  const files = [fileHolding(input ?? Buffer.alloc(0)), fileHolding(filter)];
  const child = spawn(program, args, {
    env,
    detached: true,
    stdio: [files[0], 'pipe', 'pipe', files[1], 'pipe', 'pipe'],
  });
  for (const file of files) closeSync(file);

  const [stdout, stderr] = [new Output(), new Output()];
  const [, out, err, , report, info] = child.stdio as unknown as Duplex[];
  out?.on('data', (chunk) => stdout.add(chunk));
  err?.on('data', (chunk) => stderr.add(chunk));
  const about = text(info as Duplex).catch(() => '');
  let onAbort = (): void => {};
  let timer: NodeJS.Timeout | undefined;
  try {
    const ending = await new Promise<OverlayResult<number>>((resolve) => {
      const fail = (reason: string): void => resolve({ ok: false, reason });
      report
        ?.on('error', () => {})
        .once('data', (data) => setImmediate(() => resolve({ ok: true, value: Number.parseInt(String(data), 10) })));
      child.on('error', (error) => fail(error.message));
      child.on('close', () => fail(stderr.text(300, String).trim() || 'the sandbox did not start'));
      timer = setTimeout(fail, timeoutMs, `it took more than ${timeoutMs / 1000} s`);
      onAbort = () => fail('');
      signal.addEventListener('abort', onAbort);
    });
    signal.throwIfAborted();
    if (!ending.ok) return ending;
    const merged = `/proc/${JSON.parse(await about)['child-pid']}/root${workspace}`;
    return {
      ok: true,
      value: inspect({ status: ending.value, stdout, stderr, upper: join(scratch, 'upper'), merged }),
    };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', onAbort);
    // Its end is not waited for: unmounting first writes out every dirty page of the disk, whoever's it is.
    child.kill('SIGKILL');
    child.unref();
    for (const stream of child.stdio) stream?.destroy();
    removeScratch(scratch);
  }
}

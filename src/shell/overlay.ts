import { spawn, spawnSync } from 'node:child_process';
import { chmodSync, closeSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { cacheFolder, stateFolder } from '../system/folders.ts';
import { isInside } from '../system/paths.ts';
import { makeScratchFolder } from '../system/scratch.ts';
import { bashPath, type Environment } from './environment.ts';
import { Output } from './output.ts';
import { fileHolding } from './pipes.ts';
import { hide, isRoot, type Sandbox, sandbox } from './sandbox.ts';

/** Bubblewrap mounts an overlay itself from 0.11. For an older one, `unshare` does. */
export type OverlayMethod = 'bwrap' | 'unshare';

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
const MOUNT =
  'cd "$1" && exec 7<"$2" && mount -t overlay -o userxattr,lowerdir=/proc/$$/fd/7,upperdir=upper,workdir=work overlay merged && shift 2 && exec "$@" 7<&-';

function overlaySandbox({ method, cwd, workspace }: OverlayOptions, scratch: string): Sandbox {
  const own = hide([stateFolder(), cacheFolder()].filter((folder) => isInside(workspace, folder)));
  if (method === 'bwrap') {
    return sandbox(cwd, [
      '--overlay-src',
      workspace,
      '--overlay',
      join(scratch, 'upper'),
      join(scratch, 'work'),
      workspace,
      ...own,
    ]);
  }
  const { argv, filter } = sandbox(cwd, ['--bind', join(scratch, 'merged'), workspace, ...own]);
  return { argv: ['unshare', isRoot() ? '-m' : '-Urm', 'sh', '-c', MOUNT, 'sh', scratch, workspace, ...argv], filter };
}

function removeScratch(scratch: string): void {
  // The kernel leaves a folder with no permissions in `work`, and the command may have left more.
  if (!isRoot()) spawnSync('chmod', ['-R', 'u+rwx', scratch]);
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
}

/** Runs a command whose writes to the workspace go to a scratch layer. A string says why that gave no result. */
export async function onOverlay<T>(
  command: string,
  options: OverlayOptions,
  inspect: (run: OverlayRun) => T,
): Promise<T | string> {
  const { workspace, env, input, timeoutMs, signal } = options;
  const scratch = makeScratchFolder(isInside(workspace, tmpdir()) ? '/dev/shm' : tmpdir());
  for (const name of ['upper', 'work', 'merged']) mkdirSync(join(scratch, name));
  chmodSync(join(scratch, 'upper'), statSync(workspace).mode);
  const { argv, filter } = overlaySandbox(options, scratch);
  const [program = '', ...args] = [...argv, '--info-fd', '5', bashPath(), '--norc', '-c', SCRIPT, 'bash', command];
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
    const ending = await new Promise<number | string>((resolve) => {
      report?.on('error', () => {}).once('data', (data) => setImmediate(resolve, Number.parseInt(String(data), 10)));
      child.on('error', (error) => resolve(error.message));
      child.on('close', () => resolve(stderr.text(300, String).trim() || 'the sandbox did not start'));
      timer = setTimeout(resolve, timeoutMs, `it took more than ${timeoutMs / 1000} s`);
      onAbort = () => resolve('');
      signal.addEventListener('abort', onAbort);
    });
    signal.throwIfAborted();
    if (typeof ending === 'string') return ending;
    const merged = `/proc/${JSON.parse(await about)['child-pid']}/root${workspace}`;
    return inspect({ status: ending, stdout, stderr, upper: join(scratch, 'upper'), merged });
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

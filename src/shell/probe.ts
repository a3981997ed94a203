import { readlinkSync, rmSync, statSync } from 'node:fs';
import { release } from 'node:os';
import { join } from 'node:path';
import { makeScratchFolder, readIfPresent, writeAtomic } from '../system/files.ts';
import { cacheFolder } from '../system/folders.ts';
import type { OverlayMethod } from './bubblewrap.ts';
import { findProgram } from './environment.ts';
import { runCommand } from './run.ts';
import { READ_ONLY } from './sandbox.ts';
import { socketFilter } from './seccomp.ts';

/** What this machine allows. */
export interface Protections {
  sandbox: boolean;
  overlay?: OverlayMethod;
  /** Why one of them is missing, and how to get it. */
  advice?: string;
}

const NAMESPACES =
  'It needs user namespaces. On Ubuntu 24.04, give /usr/bin/bwrap an AppArmor profile with `userns,`; in Docker, allow them in the seccomp profile.';

async function tryOut(signal: AbortSignal): Promise<Protections> {
  const cwd = makeScratchFolder();
  const common = { cwd, env: { PATH: process.env.PATH }, signal };
  try {
    const { status, output } = await runCommand('true', {
      ...common,
      attach: 'none',
      timeoutSeconds: 10,
      sandbox: READ_ONLY,
    });
    if (status) return { sandbox: false, advice: `${output.text(200, String).trim()}. ${NAMESPACES}` };
    const { onOverlay } = await import('./overlay.ts');
    for (const method of ['bwrap', 'unshare'] as const) {
      const options = { ...common, method, workspace: cwd, timeoutMs: 10_000 };
      const seen = await onOverlay(
        ': > probe',
        options,
        ({ merged }) => !!statSync(join(merged, 'probe'), { throwIfNoEntry: false }),
      );
      if (seen.ok && seen.value) return { sandbox: true, overlay: method };
    }
    return {
      sandbox: true,
      advice: 'Rehearsals need Linux 5.11 or later, and a TMPDIR that is not itself on an overlay.',
    };
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

let known: Protections | undefined;

/** Tries the sandbox once, and remembers the answer until the machine restarts or bubblewrap changes. */
export async function protections(signal: AbortSignal, afresh = false): Promise<Protections> {
  if (known && !afresh) return known;
  if (process.platform !== 'linux' || !socketFilter())
    return { sandbox: false, advice: 'The sandbox needs Linux on x64 or arm64.' };
  const program = findProgram('bwrap');
  if (!program) return { sandbox: false, advice: 'Install bubblewrap, such as with `sudo apt install bubblewrap`.' };
  const path = join(cacheFolder(), 'sandbox.json');
  try {
    const boot = readIfPresent('/proc/sys/kernel/random/boot_id');
    const machine = [
      program,
      statSync(program).ctimeMs,
      release(),
      boot,
      readlinkSync('/proc/self/ns/mnt'),
      process.getuid?.(),
    ].join();
    const cached = JSON.parse(readIfPresent(path) ?? '{}');
    known = cached.machine === machine && !afresh ? (cached.found as Protections) : await tryOut(signal);
    if (known !== cached.found) writeAtomic(path, JSON.stringify({ machine, found: known }));
  } catch (error) {
    signal.throwIfAborted();
    known ??= { sandbox: false, advice: String(error) };
  }
  return known;
}

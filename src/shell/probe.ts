// What this machine's sandbox has proved that it can do. The trials load only when no answer is stored.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import { cacheFolder } from '../system/folders.ts';
import { sandboxBackend } from './backend.ts';
import type { OverlayMethod } from './bubblewrap.ts';

/** What a sandbox with no network can do here. */
export interface OfflineProtections {
  /** Commands can be run read-only. */
  readOnly: boolean;
  overlay?: OverlayMethod;
  /** Why one of them is missing, and how to get it. */
  advice?: string;
}

export interface Protections extends OfflineProtections {
  /** Contained mode works. If it does not, `advice` is about that. */
  sandbox: boolean;
}

/** Raise it when a trial is added, so that stored answers are not trusted. */
const TRIALS_VERSION = 2;
/** A failure may have been a passing one, or have been mended since. */
const RETRY_MS = 3_600_000;

const known = new Map<string, unknown>();

function stored<T>(path: string, machine: string): T | undefined {
  try {
    const record = JSON.parse(readIfPresent(path) ?? '{}');
    return record.machine === machine && Date.now() < (record.expires ?? Infinity) ? record.found : undefined;
  } catch {
    return undefined;
  }
}

/** Runs a trial once, and remembers its answer until the system or the sandbox's program changes. */
async function remembered<T extends { advice?: string }>(
  name: string,
  failed: T,
  trial: () => Promise<T>,
  signal: AbortSignal,
  afresh: boolean,
): Promise<T> {
  if (known.has(name) && !afresh) return known.get(name) as T;
  let found: T | undefined;
  try {
    const place = sandboxBackend().locate();
    if (place.kind === 'missing') return { ...failed, advice: place.advice };
    const { program, system } = place;
    const machine = [TRIALS_VERSION, program, statSync(program).ctimeMs, system, process.getuid?.()].join();
    const path = join(cacheFolder(), `${name}.json`);
    found = afresh ? undefined : stored<T>(path, machine);
    if (!found) {
      found = await trial();
      signal.throwIfAborted();
      writeAtomic(path, JSON.stringify({ machine, found, expires: found.advice ? Date.now() + RETRY_MS : undefined }));
    }
  } catch (error) {
    signal.throwIfAborted();
    found ??= { ...failed, advice: String(error) };
  }
  known.set(name, found);
  return found;
}

export function offlineProtections(signal: AbortSignal, afresh = false): Promise<OfflineProtections> {
  const trial = async (): Promise<OfflineProtections> => (await import('./trials.ts')).tryOffline(signal);
  return remembered('sandbox', { readOnly: false }, trial, signal, afresh);
}

/** For a child process in a mount namespace of its own, whose trials would overwrite the stored answers. */
export function inheritProtections(found: Protections): void {
  known.set('sandbox', found).set('sandbox-network', found);
}

export async function protections(signal: AbortSignal, afresh = false): Promise<Protections> {
  const offline = await offlineProtections(signal, afresh);
  if (!offline.readOnly) return { ...offline, sandbox: false };
  const trial = async (): Promise<{ sandbox: boolean; advice?: string }> =>
    (await import('./trials.ts')).tryNetwork(signal);
  return { ...offline, ...(await remembered('sandbox-network', { sandbox: false }, trial, signal, afresh)) };
}

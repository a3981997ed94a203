import { readdirSync, readFileSync, rmdirSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from './errors.ts';
import { makePrivateFolder } from './files.ts';

export type Release = () => void;

const held = new Set<Release>();
let claims = 0;
process.on('exit', () => {
  for (const release of held) release();
});

/** The process's start time from /proc, which tells it from a later one with the same id. For a zombie it is `dead`. */
function procStartTime(pid: number): string {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
      .replace(/^.*\) /s, '')
      .split(' ');
    return fields[0] === 'Z' ? 'dead' : (fields[19] ?? '');
  } catch {
    return '';
  }
}

/** The same from `ps`, which takes a few milliseconds. */
function psStartTime(pid: number): string {
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const env = { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' };
  const { stdout } = spawnSync('ps', ['-o', 'lstart=', '-p', String(pid)], { encoding: 'utf8', env });
  return stdout?.trim() ? `at${stdout.replace(/\W/g, '')}` : '';
}

/** Names a process in a way that `isAlive` can check later, from any process. A job's may be signalled, so it is exact. */
export function processStamp(pid: number = process.pid): string {
  return `${pid}_${procStartTime(pid) || (pid === process.pid ? '' : psStartTime(pid))}`;
}

export function isAlive(stamp: string): boolean {
  const [pid, mark = ''] = stamp.split('_');
  if (!(Number(pid) > 0)) return false;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (errorCode(error) !== 'EPERM') return false;
  }
  return mark !== 'dead' && (mark.startsWith('at') ? psStartTime : procStartTime)(Number(pid)) === mark;
}

function attempt(action: () => void): void {
  try {
    action();
  } catch {
    // Another contender has tidied up first, or is still using the folder.
  }
}

/**
 * Takes the lock, or returns undefined if a live process holds it. Each contender files a claim in the lock's folder
 * and then looks for rivals. No one ever removes a live claim, so a dead owner is replaced at once and without a race.
 */
export function tryLock(folder: string): Release | undefined {
  const claim = `${processStamp()}_${claims++}`;
  try {
    writeFileSync(join(makePrivateFolder(folder), claim), '');
  } catch (error) {
    // The last owner removed the folder between our two steps.
    if (errorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
  const release: Release = () => {
    held.delete(release);
    attempt(() => unlinkSync(join(folder, claim)));
    attempt(() => rmdirSync(folder));
  };
  for (const rival of readdirSync(folder)) {
    if (rival === claim) continue;
    if (isAlive(rival)) {
      release();
      return undefined;
    }
    attempt(() => unlinkSync(join(folder, rival)));
  }
  held.add(release);
  return release;
}

/** Waits for the lock. `onWait` is called once, if the wait lasts long enough for a person to notice. */
export async function lock(folder: string, signal?: AbortSignal, onWait?: () => void): Promise<Release> {
  for (let round = 0; ; round++) {
    signal?.throwIfAborted();
    const release = tryLock(folder);
    if (release) return release;
    if (round === 20) onWait?.();
    await new Promise((resolve) => setTimeout(resolve, 5 + Math.random() * Math.min(100, round * 5)));
  }
}

import { spawnSync } from 'node:child_process';

type Signal = NodeJS.Signals | 0;

/** Returns whether the process is still there. */
export function signalQuietly(pid: number, signal: Signal): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

function descendants(root: number): number[] {
  const table = spawnSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' }).stdout ?? '';
  const rows = table.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  const tree = [root];
  for (const parent of tree) tree.push(...rows.flatMap(([pid, ppid]) => (pid && ppid === parent ? [pid] : [])));
  return tree;
}

/**
 * Returns a function that signals a command and all that it started. A command that shares the user's terminal can't
 * have a process group of its own, so its processes are looked up, and remembered for a later, harder signal.
 */
export function signaller(pid: number, ownGroup: boolean): (signal: Signal) => boolean {
  let tree: number[] | undefined;
  return (signal) => {
    if (process.platform === 'win32')
      return !!signal && !spawnSync('taskkill', ['/pid', String(pid), '/t', '/f']).status;
    if (ownGroup) return signalQuietly(-pid, signal);
    tree ??= descendants(pid);
    return tree.filter((member) => signalQuietly(member, signal)).length > 0;
  };
}

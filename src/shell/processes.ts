import { spawnSync } from 'node:child_process';

function signalQuietly(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has already ended.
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
export function signaller(pid: number, ownGroup: boolean): (signal: NodeJS.Signals) => void {
  let tree: number[] | undefined;
  return (signal) => {
    if (process.platform === 'win32') spawnSync('taskkill', ['/pid', String(pid), '/t', '/f']);
    else if (ownGroup) signalQuietly(-pid, signal);
    else {
      tree ??= descendants(pid);
      for (const member of tree) signalQuietly(member, signal);
    }
  };
}

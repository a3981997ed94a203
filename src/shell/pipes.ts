import { spawnSync } from 'node:child_process';
import { constants, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inScratchFolder } from '../system/files.ts';

export interface Pipe {
  read: number;
  write: number;
}

const BATCH = 16;
const spare: Pipe[] = [];

/** A descriptor that reads `bytes`, from a file with no name. */
export function fileHolding(bytes: Uint8Array): number {
  return inScratchFolder((folder) => {
    writeFileSync(join(folder, 'input'), bytes);
    return openSync(join(folder, 'input'), 'r');
  });
}

function refill(): void {
  inScratchFolder((folder) => {
    const paths = Array.from({ length: BATCH }, (_, index) => join(folder, String(index)));
    spawnSync('mkfifo', paths, { stdio: 'ignore', env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' } });
    for (const path of paths) {
      const read = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      spare.push({ read, write: openSync(path, constants.O_WRONLY) });
    }
  });
}

/**
 * Node gives a child sockets for its output, and on Linux `> /dev/stderr` and `tee /dev/stdout` fail on a socket.
 * This makes a real pipe there. Where it returns undefined, Node's own will do.
 */
export function realPipe(): Pipe | undefined {
  if (process.platform !== 'linux') return undefined;
  try {
    if (!spare.length) refill();
  } catch {
    // No temporary folder, or no mkfifo.
  }
  return spare.pop();
}

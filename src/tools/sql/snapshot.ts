// SQLite in WebAssembly can't take part in the locks of other programs. So it never opens a user's database
// directly. It gets a private view of the files, and the answer counts only if no writer got in the way.
import { constants, mkdtempSync, rmSync, statSync } from 'node:fs';
import { copyFile, open, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode } from '../../system/errors.ts';
import { makePrivateFolder, namesIn } from '../../system/files.ts';
import { stateFolder } from '../../system/folders.ts';
import { isAlive, processStamp } from '../../system/lock.ts';
import { unlessAborted } from '../abort.ts';

/** File times move in ticks, and two writes within one tick look like one. */
const TICK_MS = 20;
const TRIES = 40;
const HEADER_BYTES = 32;

function ignoreMissing(error: unknown): undefined {
  if (errorCode(error) !== 'ENOENT') throw error;
}

/** A database's header holds a count of its changes, and a log's holds a salt that changes when the log starts over. */
async function headerOf(path: string): Promise<string> {
  const file = await open(path).catch(ignoreMissing);
  if (!file) return '';
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(HEADER_BYTES), 0, HEADER_BYTES, 0);
    return buffer.toString('hex', 0, bytesRead);
  } finally {
    await file.close();
  }
}

async function stampOf(path: string): Promise<string> {
  const { ino, size, mtimeNs } = statSync(path, { bigint: true });
  return `${ino} ${size} ${mtimeNs} ${await headerOf(path)}`;
}

function scratchFolder(): string {
  const parent = makePrivateFolder(join(stateFolder(), 'sql'));
  for (const name of namesIn(parent)) {
    if (!isAlive(name)) rmSync(join(parent, name), { recursive: true, force: true });
  }
  return mkdtempSync(join(parent, `${processStamp()}_`));
}

/** Reads through a link, which is free, or a copy, which later writes can't disturb. Undefined if a writer interfered. */
async function attempt<T>(
  path: string,
  view: string,
  linked: boolean,
  use: (view: string) => Promise<T>,
): Promise<T | undefined> {
  const stamp = await stampOf(path);
  await sleep(TICK_MS);
  // A journal with a header means that the main file is half written.
  if (/^0*[^0]/.test((await headerOf(`${path}-journal`)).slice(0, 16))) return undefined;
  const log = await headerOf(`${path}-wal`);
  await (linked ? symlink(path, view) : copyFile(path, view, constants.COPYFILE_FICLONE));
  if (log) await copyFile(`${path}-wal`, `${view}-wal`, constants.COPYFILE_FICLONE).catch(ignoreMissing);
  if (log !== (await headerOf(`${path}-wal`))) return undefined;
  const unchanged = async (): Promise<boolean> => stamp === (await stampOf(path));
  // Whatever was written to the main file during the copy is also in the log, which was copied after it.
  if (!linked) return log || (await unchanged()) ? use(view) : undefined;
  const answer = use(view);
  await answer.catch(() => {});
  return (await unchanged()) ? answer : undefined;
}

/** Calls `use`, perhaps more than once, with a file that shows the database as it was after one commit. */
export async function withSnapshot<T>(
  path: string,
  signal: AbortSignal,
  use: (view: string) => Promise<T>,
): Promise<T> {
  for (let tries = 0; tries < TRIES; tries++) {
    const folder = scratchFolder();
    try {
      // Windows lets few users make links.
      const linked = tries === 0 && process.platform !== 'win32';
      const answer = await unlessAborted(attempt(path, join(folder, 'view'), linked, use), signal);
      if (answer !== undefined) return answer;
    } finally {
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    }
    await sleep(Math.random() * tries * 10, undefined, { signal });
  }
  throw new Error('The database is being written without a pause, or a crash left it half written. Try again later.');
}

// Asks Linux which paths have changed. It reports neither a write through `mmap` nor one through another name of a
// file, so its answer is never the last word: see `live-tree.ts`.
import { type FSWatcher, readFileSync, rmSync, statfsSync, watch, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { errorCode } from '../system/errors.ts';
import { isInside } from '../system/paths.ts';
import { native } from './names.ts';

/** ext2 to ext4, btrfs, XFS, tmpfs, F2FS, overlayfs, ZFS and bcachefs. A network disk or FUSE can change in silence. */
const LOCAL_DISKS = [0xef53, 0x9123683e, 0x58465342, 0x01021994, 0xf2f52010, 0x794c7630, 0x2fc12fc1, 0xca451a4e];
const BARRIER_MS = 500;

/**
 * The kernel drops events when its queue is full, and Node hides that. A queue can only have been full if that many
 * events came out of it, so they are counted. All the watches of a thread share one queue, and so one count.
 */
let eventsSeen = 0;

export interface FolderWatch {
  /** Call it before listing the folder, so that no change falls between the two. */
  add(folder: string): void;
  /** Ends the watches of folders that have gone. */
  remove(folders: string[]): void;
  /** The paths that were reported since the last call, up to this moment. Undefined if a report may be missing. */
  take(): Promise<Set<string> | undefined>;
  /** Whether the next `take` will hold the path. */
  hasReported(path: string): boolean;
  close(): void;
}

const kernelLimit = (name: string): number => Number(readFileSync(`/proc/sys/fs/inotify/${name}`, 'utf8'));

function isOneLocalDisk(root: string): boolean {
  const unescaped = (field: string): string =>
    field.replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
  const mounts = readFileSync('/proc/self/mountinfo', 'utf8').trim().split('\n');
  const points = mounts.map((line) => unescaped(line.split(' ')[4] ?? ''));
  return LOCAL_DISKS.includes(statfsSync(root).type) && !points.some((path) => path !== root && isInside(root, path));
}

function startWatch(root: string, ownFolder: string): FolderWatch {
  const safeEvents = kernelLimit('max_queued_events') / 2;
  // The user's editor and dev server need watches too.
  const mostWatches = kernelLimit('max_user_watches') / 4;
  const watchers = new Map<string, FSWatcher>();
  let reported = new Set<string>();
  let seenAtLastTake = eventsSeen;
  let isClosed = false;

  function close(): void {
    isClosed = true;
    remove([...watchers.keys()]);
  }

  function remove(folders: string[]): void {
    for (const folder of folders) {
      watchers.get(folder)?.close();
      // Ending a watch queues an event that Node does not pass on.
      if (watchers.delete(folder)) eventsSeen++;
    }
  }

  function report(folder: string, name: string | null): void {
    if (++eventsSeen - seenAtLastTake > safeEvents) return;
    // An event of a watched folder itself comes under its own name. Only the root has no parent to report it too.
    const isUnclear = !name || name.includes('\ufffd') || (folder === root && name === basename(root));
    reported.add(isUnclear ? folder : `${folder}/${name}`);
  }

  function add(folder: string): void {
    if (watchers.size >= mostWatches) close();
    if (isClosed) return;
    try {
      const watcher = watch(native(folder), { persistent: false }, (_, name) => report(folder, name));
      watchers.get(folder)?.close();
      watchers.set(folder, watcher.on('error', close));
    } catch (error) {
      if (['ENOENT', 'ENOTDIR', 'EACCES'].includes(errorCode(error) ?? '')) reported.add(folder);
      else close();
    }
  }

  /** Events come in order, so once that of a new file of our own is here, all the earlier ones are. */
  async function barrier(): Promise<boolean> {
    const sentinel = join(ownFolder, `barrier-${process.pid}-${Math.random().toString(36).slice(2)}`);
    let watcher: FSWatcher | undefined;
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve) => {
        timer = setTimeout(resolve, BARRIER_MS, false);
        watcher = watch(ownFolder, { persistent: false }, (_, name) => name === basename(sentinel) && resolve(true));
        writeFileSync(sentinel, '');
      });
    } finally {
      clearTimeout(timer);
      watcher?.close();
      rmSync(sentinel, { force: true });
    }
  }

  async function take(): Promise<Set<string> | undefined> {
    // The program that uses the library may have watches of its own, whose events are not counted.
    const isAlone = (): boolean => !process.getActiveResourcesInfo().includes('FSEventWrap');
    const isReliable = async (): Promise<boolean> => isOneLocalDisk(root) && isAlone() && barrier();
    const hasAll = !isClosed && (await isReliable().catch(() => false));
    const paths = hasAll && !isClosed && eventsSeen - seenAtLastTake < safeEvents ? reported : undefined;
    reported = new Set();
    seenAtLastTake = eventsSeen;
    return paths;
  }

  return { add, remove, take, hasReported: (path) => reported.has(path), close };
}

/** Undefined where reports can't be relied on. `ownFolder` is a folder of Tiller's to write to. */
export function watchFolders(root: string, ownFolder: string): FolderWatch | undefined {
  try {
    return process.platform === 'linux' && isOneLocalDisk(root) ? startWatch(root, ownFolder) : undefined;
  } catch {
    return undefined;
  }
}

import type { TreeEntry } from './entry.ts';

/** What one scan saw: each folder comes before what it holds. */
export interface FileTree {
  /** When the scan began. */
  at: number;
  entries: TreeEntry[];
}

const VERSION = 1;
const NUMBERS = 10;

/**
 * A line of JSON with the paths and hashes, then ten doubles an entry. A tree is read and written around every
 * action, and as JSON alone it would take longer than the scan.
 */
export function encodeTree({ at, entries }: FileTree): Buffer {
  const numbers = new Float64Array(entries.length * NUMBERS);
  let next = 0;
  for (const entry of entries) {
    numbers[next++] = entry.mode;
    numbers[next++] = entry.size;
    numbers[next++] = entry.mtime;
    numbers[next++] = entry.ctime;
    numbers[next++] = entry.ino;
    numbers[next++] = entry.links;
    numbers[next++] = entry.uid;
    numbers[next++] = entry.gid;
    numbers[next++] = entry.pack;
    numbers[next++] = entry.offset;
  }
  const head = {
    version: VERSION,
    at,
    paths: entries.map(({ path }) => path),
    hashes: entries.map(({ hash }) => hash),
  };
  return Buffer.concat([Buffer.from(`${JSON.stringify(head)}\n`), new Uint8Array(numbers.buffer)]);
}

/** Undefined if the bytes are not a whole tree of this version. */
export function decodeTree(bytes: Buffer): FileTree | undefined {
  const end = bytes.indexOf(10);
  let head: { version: number; at: number; paths: string[]; hashes: string[] };
  try {
    head = JSON.parse(bytes.toString('utf8', 0, end)) ?? {};
  } catch {
    return undefined;
  }
  if (head.version !== VERSION || bytes.length - end - 1 !== head.paths.length * NUMBERS * 8) return undefined;
  const numbers = new Float64Array(new Uint8Array(bytes.subarray(end + 1)).buffer);
  const entries = head.paths.map((path, index): TreeEntry => {
    const at = index * NUMBERS;
    return {
      path,
      mode: numbers[at] as number,
      size: numbers[at + 1] as number,
      mtime: numbers[at + 2] as number,
      ctime: numbers[at + 3] as number,
      ino: numbers[at + 4] as number,
      links: numbers[at + 5] as number,
      uid: numbers[at + 6] as number,
      gid: numbers[at + 7] as number,
      hash: head.hashes[index] as string,
      pack: numbers[at + 8] as number,
      offset: numbers[at + 9] as number,
    };
  });
  return { at: head.at, entries };
}

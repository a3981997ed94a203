import { spawnSync } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** A process that has a file open for writing. */
export interface Writer {
  path: string;
  pid: number;
  program: string;
}

function orNone<Item>(list: () => Item[]): Item[] {
  try {
    return list();
  } catch {
    // The process has ended, has closed the file, or is another user's.
    return [];
  }
}

/** Linux shows each open file as a link, which is writable if the file was opened for writing. */
function writersInProc(isWanted: (path: string) => boolean): Writer[] {
  const writerAt = (pid: string, descriptor: string): Writer[] => {
    const link = `/proc/${pid}/fd/${descriptor}`;
    const path = readlinkSync(link);
    if (!isWanted(path) || !(lstatSync(link).mode & 0o200)) return [];
    return [{ path, pid: Number(pid), program: readFileSync(`/proc/${pid}/comm`, 'utf8').trim() }];
  };
  return orNone(() => readdirSync('/proc'))
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => orNone(() => readdirSync(`/proc/${pid}/fd`)).flatMap((fd) => orNone(() => writerAt(pid, fd))));
}

/** Reads `lsof -F pcan`: a field a line, whose first letter says what it is. */
export function parseLsof(output: string): Writer[] {
  const writers: Writer[] = [];
  const latest: Record<string, string> = {};
  for (const line of output.split('\n')) {
    latest[line.charAt(0)] = line.slice(1);
    if (line.startsWith('n') && (latest.a === 'w' || latest.a === 'u'))
      writers.push({ path: line.slice(1), pid: Number(latest.p), program: latest.c ?? '' });
  }
  return writers;
}

/** The processes, of those that the user may look into, that have one of these files open for writing. */
export function writersOf(paths: string[]): Writer[] {
  if (!paths.length) return [];
  const wanted = new Set(paths);
  if (process.platform === 'linux') return writersInProc((path) => wanted.has(path));
  const options = { encoding: 'utf8', timeout: 10_000, maxBuffer: 256 << 20 } as const;
  const { stdout } = spawnSync('lsof', ['-nPw', '-d', '0-65535', '-F', 'pcan'], options);
  return parseLsof(stdout ?? '').filter(({ path }) => wanted.has(path));
}

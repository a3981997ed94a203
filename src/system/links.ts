// Where a path leads through symbolic links. Unlike `realpath`, this also works when the end of the path doesn't exist.
import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { TillerError } from './errors.ts';

/** The same limit as Linux has. */
const MAX_LINKS = 40;

/** The state of resolving one path. */
interface Resolution {
  links: number;
  /** Why the path could not be followed to its end. */
  error?: unknown;
}

/** Undefined if the path doesn't exist or can't be reached. */
export function realPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

function resolveFolders(path: string, resolution: Resolution): string {
  const parent = dirname(path);
  return parent === path ? path : join(resolveAll(parent, resolution), basename(path));
}

function resolveAll(path: string, resolution: Resolution): string {
  const real = realPath(path);
  if (real) return real;
  const entry = resolveFolders(path, resolution);
  try {
    if (!lstatSync(entry, { throwIfNoEntry: false })?.isSymbolicLink()) return entry;
    if (++resolution.links > MAX_LINKS) throw new TillerError(`${path} is a loop of links.`);
    const target = readlinkSync(entry);
    // `join` would cancel a `..` against the name before it, which may be a link too.
    return resolveAll(isAbsolute(target) ? target : dirname(entry) + sep + target, resolution);
  } catch (error) {
    resolution.error ??= error;
    return entry;
  }
}

/** Where a write to the absolute path would go. At a loop of links or a closed folder, the rest is kept as written. */
export const followLinks = (path: string): string => resolveAll(path, { links: 0 });

/** Like `followLinks`, but throws if the path can't be followed to its end. Use it to decide on access. */
export function followLinksOrThrow(path: string): string {
  const resolution: Resolution = { links: 0 };
  const real = resolveAll(path, resolution);
  if (resolution.error) throw resolution.error;
  return real;
}

/** What `rm` or `mv` would act on: a link in the last name is not followed, unless a slash comes after it. */
export function followFolderLinks(path: string): string {
  return (/\/\.{0,2}$/.test(path) && realPath(path)) || resolveFolders(path, { links: 0 });
}

import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { isSecretPath } from '../review/secrets.ts';
import { projectFolders } from '../system/paths.ts';
import { MASK, merged, occurrences, replaceSpans, type Span } from '../system/spans.ts';
import { entriesOf } from './probe.ts';
import { type SecretValues, secretValues } from './secret-values.ts';

export { MASK };

const MAX_ENTRIES = 20_000;
const MAX_FILE_BYTES = 256 * 1024;
const MAX_STAND_INS = 200;
const RESCAN_MS = 30_000;
/** A shorter "key" is a placeholder for a server that wants none, and masking it would garble words. */
const MIN_KEY_LENGTH = 8;
const NOT_SEARCHED = /^(\.git|node_modules|\.venv|venv|__pycache__|target|\.cache)$/;
/** Secret by its place or its name, but made of words that also stand everywhere else. */
const HOLDS_ORDINARY_TEXT = /(\.([cm]?[jt]sx?|py|go|rs|java|rb|md)|_history)$/;
const PRIVATE_KEY = /(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?:\s|\\n)+[\w+/=\s\\]{40,}/g;
/** A line as `grep -r` and `rg` print it. */
const SEARCH_HIT = /^([^\s:]{1,512}):(\d+:)?.+$/gm;

/** Keeps keys, and the values in the workspace's secret files, out of what goes to a model or into a session. */
export interface Secrets {
  /** What `mask` replaces, each span by `MASK`. The spans are sorted and disjoint. */
  find(text: string): Span[];
  /** For output and file contents, which may come from anywhere in the workspace. */
  mask(text: string): string;
  /** For what the user typed. It looks at no subfolder, so that a large workspace does not delay the first request. */
  maskTyped(text: string): string;
  /** The texts that are masked wherever they stand, longest first. */
  values(): string[];
  /** The secret files that have not been approved, each with its text masked. */
  maskedFiles(): [path: string, text: string][];
  /** The user has approved reading these files. Keys stay masked all the same. */
  reveal(paths: string[]): void;
  /** Secret files may have come or gone. */
  rescan(): void;
}

/** Nearest first, so that the limit drops only the deepest folders. */
function findSecretFiles(roots: string[], deep: boolean): string[] {
  const files: string[] = [];
  const folders = new Set(roots);
  let seen = 0;
  for (const folder of folders) {
    if (seen > MAX_ENTRIES) break;
    for (const entry of entriesOf(folder)) {
      const path = `${folder}/${entry.name}`;
      seen++;
      if (!entry.isDirectory()) {
        if (isSecretPath(path) && !HOLDS_ORDINARY_TEXT.test(entry.name)) files.push(path);
      } else if (deep && !NOT_SEARCHED.test(entry.name)) folders.add(path);
    }
  }
  return files;
}

function smallText(path: string): string | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path, 'utf8') : undefined;
  } catch {
    return undefined;
  }
}

const isKey = (key: string): boolean => key.length >= MIN_KEY_LENGTH;

export function maskKeys(text: string, keys: string[]): string {
  return keys.filter(isKey).reduce((rest, key) => rest.replaceAll(key, MASK), text);
}

/** `own` is Tiller's state folder, which is secret as a whole but holds no values to mask. */
export function createSecrets(cwd: string, keys: string[], own: (path: string) => boolean): Secrets {
  const revealed = new Set<string>();
  const parsed = new Map<string, { stamp: string; text: string } & SecretValues>();
  let scan: { at: number; files: string[] } | undefined;

  function valuesOf(path: string): (SecretValues & { text: string })[] {
    try {
      const stats = statSync(path);
      if (revealed.has(path) || own(path) || !stats.isFile() || stats.size > MAX_FILE_BYTES) return [];
      const stamp = `${stats.ctimeMs} ${stats.size}`;
      const earlier = parsed.get(path);
      if (earlier?.stamp === stamp) return [earlier];
      const text = readFileSync(path, 'utf8');
      const current = { stamp, text, ...secretValues(text) };
      parsed.set(path, current);
      return [current];
    } catch {
      // What Tiller can't read, its commands can't print.
      return [];
    }
  }

  function known(files: string[]): string[] {
    files.forEach(valuesOf);
    // A file that has been moved or deleted since it was seen is not forgotten.
    const found = [...parsed].flatMap(([path, file]) => (revealed.has(path) ? [] : file.values));
    return [...new Set([...found, ...keys.filter(isKey)])].sort((a, b) => b.length - a.length);
  }

  const maskFrom = (files: string[], text: string): string =>
    known(files).reduce((rest, value) => rest.replaceAll(value, MASK), text);

  function isApproved(privateKey: string): boolean {
    // The first line is the same for all keys of a kind.
    const line = privateKey.match(/[\w+/]{40,}/g)?.at(-1);
    return line !== undefined && [...revealed].some((path) => smallText(path)?.includes(line));
  }

  function scanned(): string[] {
    if (!scan || Date.now() - scan.at > RESCAN_MS)
      scan = { at: Date.now(), files: findSecretFiles(projectFolders(cwd), true) };
    return scan.files;
  }

  function find(text: string): Span[] {
    if (!text) return [];
    const files = scanned();
    const spans = known(files).flatMap((value) => occurrences(text, value));
    for (const [whole, name] of files.flatMap(valuesOf).flatMap((file) => file.assignments)) {
      for (const { start, end } of occurrences(text, whole)) {
        if (!/\w/.test((text[start - 1] ?? '') + (text[end] ?? ''))) spans.push({ start: start + name.length, end });
      }
    }
    for (const { 0: line, 1: file = '', 2: number = '', index } of text.matchAll(SEARCH_HIT)) {
      if (line.endsWith(MASK) || !/[./]/.test(file)) continue;
      const path = resolve(cwd, file);
      if ((isSecretPath(path) || own(path)) && !revealed.has(path) && !files.includes(path))
        spans.push({ start: index + file.length + 1 + number.length, end: index + line.length });
    }
    for (const { 0: key, 1: header = '', index } of text.matchAll(PRIVATE_KEY)) {
      if (!isApproved(key)) spans.push({ start: index + header.length + 1, end: index + key.trimEnd().length });
    }
    return merged(spans);
  }

  const mask = (text: string): string => replaceSpans(text, find(text));

  return {
    find,
    mask,
    values: () => known(scanned()),
    maskedFiles: () =>
      scanned()
        .slice(0, MAX_STAND_INS)
        .flatMap((path) => valuesOf(path).map(({ text }): [string, string] => [path, mask(text)])),
    maskTyped: (text) => maskFrom(scan?.files ?? findSecretFiles(projectFolders(cwd), false), text),
    reveal(paths) {
      for (const path of paths) revealed.add(path);
    },
    rescan() {
      scan = undefined;
    },
  };
}

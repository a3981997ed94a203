import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { maskText, recognised } from '../masking/find.ts';
import { environmentSecrets, type SecretValues, secretValues } from '../masking/known.ts';
import { privateKeyLines } from '../masking/private-keys.ts';
import { MASK, merged, occurrences, replaceSpans, type Span } from '../masking/spans.ts';
import { isSecretPath } from '../review/secrets.ts';
import { projectFolders } from '../system/paths.ts';
import { filesBelow } from './disk.ts';

export { MASK };

const MAX_ENTRIES = 20_000;
const SLICE_ENTRIES = 2000;
const MAX_FILE_BYTES = 256 * 1024;
const MAX_APPROVED_BYTES = 16 * 1024 * 1024;
const MAX_STAND_INS = 200;
const RESCAN_MS = 30_000;
/** A shorter "key" is a placeholder for a server that wants none, and masking it would garble words. */
const MIN_KEY_LENGTH = 8;
const NOT_SEARCHED = /^(\.git|node_modules|\.venv|venv|__pycache__|target|\.cache)$/;
/** Secret by its place or its name, but made of words that also stand everywhere else. */
const HOLDS_ORDINARY_TEXT = /(\.([cm]?[jt]sx?|py|go|rs|java|rb|md)|_history)$/;
/** A line as `grep -r` and `rg` print it. */
const SEARCH_HIT = /^([^\s:]{1,512}):(\d+:)?.+$/gm;

/** Keeps secrets out of what goes to a model or into a session: those that are recognised, and those of this workspace and process. */
export interface Secrets {
  /** What `mask` replaces, each span by `MASK`. The spans are sorted and disjoint. */
  find(text: string): Span[];
  /** For output and file contents, which may come from anywhere in the workspace. */
  mask(text: string): string;
  /** For what the user typed. It looks at no subfolder, so that a large workspace does not delay the first request. */
  maskTyped(text: string): string;
  /** For the model's own words. A password that it makes up is no secret, so only known values are masked. */
  maskKnown(text: string): string;
  /** The texts that are masked wherever they stand, longest first. */
  values(): string[];
  /** The secret files that have not been approved, each with its text masked. */
  maskedFiles(): [path: string, text: string][];
  /** The user has approved reading these files. Keys stay masked all the same. */
  reveal(paths: string[]): void;
  /** Ends every approval to read one. */
  conceal(): void;
  /** Looks for secret files now, in slices, if a command would soon have to. */
  scanAhead(): Promise<void>;
  /** Secret files may have come or gone. */
  rescan(): void;
}

/** Nearest first, so that the limit drops only the deepest folders. */
function* secretFilesInSlices(roots: string[], deep: boolean): Generator<string[]> {
  const files: string[] = [];
  let seen = 0;
  for (const path of filesBelow(roots, deep ? NOT_SEARCHED : /^/)) {
    if (++seen > MAX_ENTRIES) break;
    if (isSecretPath(path) && !HOLDS_ORDINARY_TEXT.test(path)) files.push(path);
    if (seen % SLICE_ENTRIES === 0) yield files.splice(0);
  }
  yield files;
}

const findSecretFiles = (roots: string[], deep: boolean): string[] => [...secretFilesInSlices(roots, deep)].flat();

/** Reads a file through `parse`, and again only once it has changed. `parsed` keeps those that have gone since. */
function fileCache<T>(
  maxBytes: number,
  parse: (text: string, path: string) => T,
): { parsed: Map<string, T>; read(path: string): T[] } {
  const parsed = new Map<string, T>();
  const stamps = new Map<string, string>();
  function read(path: string): T[] {
    try {
      const stats = statSync(path);
      if (!stats.isFile() || stats.size > maxBytes) return [];
      const stamp = `${stats.ctimeMs} ${stats.size}`;
      if (stamps.get(path) !== stamp) parsed.set(path, parse(readFileSync(path, 'utf8'), path));
      stamps.set(path, stamp);
      return [parsed.get(path) as T];
    } catch {
      // What Tiller can't read, its commands can't print.
      return [];
    }
  }
  return { parsed, read };
}

/** What a user lets through by approving a file: all of a secret file, and of any other only its private keys. */
function approvedIn(text: string, isSecretFile: boolean): string[] {
  const spans = isSecretFile ? recognised(text) : privateKeyLines(text);
  const found = spans.map(({ start, end }) => text.slice(start, end));
  return isSecretFile && text.length <= MAX_FILE_BYTES ? found.concat(secretValues(text).values) : found;
}

function assignedValues(text: string, [whole, name]: SecretValues['assignments'][number]): Span[] {
  return occurrences(text, whole)
    .filter(({ start, end }) => !/\w/.test((text[start - 1] ?? '') + (text[end] ?? '')))
    .map(({ start, end }) => ({ start: start + name.length, end }));
}

const isKey = (key: string): boolean => key.length >= MIN_KEY_LENGTH;

/** For where no workspace is open. */
export function maskKeys(text: string, keys: string[]): string {
  return maskText(text, [...keys.filter(isKey), ...environmentSecrets(process.env)]);
}

/** `own` is Tiller's state folder, which is secret as a whole but holds no values to mask. */
export function createSecrets(cwd: string, keys: string[], own: (path: string) => boolean): Secrets {
  const revealed = new Set<string>();
  const secretFiles = fileCache(MAX_FILE_BYTES, (text) => ({ text, ...secretValues(text) }));
  const approvedFiles = fileCache(MAX_APPROVED_BYTES, (text, path) => approvedIn(text, isSecretPath(path)));
  const inEnvironment = environmentSecrets(process.env);
  let latest = { text: '', spans: [] as Span[] };
  let rescans = 0;
  let scan: { at: number; files: string[] } | undefined;

  const valuesOf = (path: string): (SecretValues & { text: string })[] =>
    revealed.has(path) || own(path) ? [] : secretFiles.read(path);
  const approved = (): Set<string> => new Set([...revealed].flatMap(approvedFiles.read).flat());

  function known(files: string[]): string[] {
    files.forEach(valuesOf);
    // A file that has been moved or deleted since it was seen is not forgotten.
    const found = [...secretFiles.parsed].flatMap(([path, file]) => (revealed.has(path) ? [] : file.values));
    const shown = inEnvironment.length ? approved() : undefined;
    const variables = inEnvironment.filter((value) => !shown?.has(value));
    return [...new Set([...found, ...variables, ...keys.filter(isKey)])].sort((a, b) => b.length - a.length);
  }

  const knownSpans = (files: string[], text: string): Span[] =>
    known(files).flatMap((value) => occurrences(text, value));
  const nearFiles = (): string[] => scan?.files ?? findSecretFiles(projectFolders(cwd), false);

  function unapproved(text: string): Span[] {
    // A command's output comes twice: before it is cut, and as a tool's result.
    const trimmed = text.trimEnd();
    if (trimmed !== latest.text) latest = { text: trimmed, spans: recognised(trimmed) };
    const { spans } = latest;
    const shown = spans.length ? approved() : undefined;
    return spans.filter(({ start, end }) => !shown?.has(text.slice(start, end)));
  }

  /** The lines that a search found in a secret file whose values are not known. */
  function searchHits(files: string[], text: string): Span[] {
    const spans: Span[] = [];
    for (const { 0: line, 1: file = '', 2: number = '', index } of text.matchAll(SEARCH_HIT)) {
      if (line.endsWith(MASK) || !/[./]/.test(file)) continue;
      const path = resolve(cwd, file);
      if ((isSecretPath(path) || own(path)) && !revealed.has(path) && !files.includes(path))
        spans.push({ start: index + file.length + 1 + number.length, end: index + line.length });
    }
    return spans;
  }

  function scanned(): string[] {
    if (!scan || Date.now() - scan.at > RESCAN_MS)
      scan = { at: Date.now(), files: findSecretFiles(projectFolders(cwd), true) };
    return scan.files;
  }

  function find(text: string): Span[] {
    if (!text) return [];
    const files = scanned();
    const assignments = files.flatMap(valuesOf).flatMap((file) => file.assignments);
    const assigned = assignments.flatMap((assignment) => assignedValues(text, assignment));
    return merged([...knownSpans(files, text), ...assigned, ...searchHits(files, text), ...unapproved(text)]);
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
    maskTyped: (text) => text && replaceSpans(text, merged([...knownSpans(nearFiles(), text), ...unapproved(text)])),
    maskKnown: (text) => replaceSpans(text, merged(knownSpans(nearFiles(), text))),
    reveal(paths) {
      // A secret folder is approved with all that it holds.
      for (const path of [...paths, ...findSecretFiles(paths.filter(isSecretPath), true)]) revealed.add(path);
    },
    conceal() {
      revealed.clear();
      latest = { text: '', spans: [] };
    },
    async scanAhead() {
      if (scan && Date.now() - scan.at < RESCAN_MS / 3) return;
      const [earlier, rescansBefore] = [scan, rescans];
      const next = { at: Date.now(), files: [] as string[] };
      for (const files of secretFilesInSlices(projectFolders(cwd), true)) {
        next.files.push(...files);
        await new Promise((resolve) => setTimeout(resolve).unref());
      }
      if (scan === earlier && rescans === rescansBefore) scan = next;
    },
    rescan() {
      rescans++;
      scan = undefined;
    },
  };
}

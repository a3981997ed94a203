import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Gate } from '../../gate/types.ts';
import { repositoryRoot, resolvePath } from '../../system/paths.ts';

const MAX_FILES = 50_000;
const FRESH_MS = 5000;

function walk(cwd: string): string[] {
  const files: string[] = [];
  const folders = [''];
  for (const folder of folders) {
    if (files.length + folders.length > MAX_FILES) break;
    try {
      for (const entry of readdirSync(join(cwd, folder), { withFileTypes: true })) {
        if (!entry.isDirectory()) files.push(folder + entry.name);
        else if (!/^\.|^node_modules$/.test(entry.name)) folders.push(`${folder}${entry.name}/`);
      }
    } catch {
      // A folder that can't be listed has nothing to offer.
    }
  }
  return files;
}

/** Returns a function that lists the files to offer after `@`: in a repository, those that git does not ignore. */
export function fileLister({ cwd, env }: Gate): () => Promise<string[]> {
  let cached: { at: number; files: string[] } | undefined;
  return async () => {
    if (cached && Date.now() - cached.at <= FRESH_MS) return cached.files;
    const { askGit } = await import('../../system/git.ts');
    const listed = repositoryRoot(cwd)
      ? askGit(cwd, env, ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], 1000)
      : undefined;
    cached = { at: Date.now(), files: listed?.length ? listed.slice(0, MAX_FILES) : walk(cwd) };
    return cached.files;
  };
}

export function namesFile(cwd: string, name: string): boolean {
  try {
    return statSync(resolvePath(cwd, name)).isFile();
  } catch {
    return false;
  }
}

/** The files that a message names with `@`. Punctuation after a name, or Chinese with no space before it, is not part of it. */
export function mentionedFiles(cwd: string, text: string): string[] {
  const names = [...text.matchAll(/(?<![\w@])@(?:"([^"\n]+)"|(\S+))/g)].flatMap(([, quoted, word = '']) => {
    const readings = quoted
      ? [quoted]
      : [word, word.replace(/[.,;:!?)]+$/, ''), word.replace(/(\.\w+)[^\0-\x7f].*/, '$1')];
    return readings.find((name) => namesFile(cwd, name)) ?? [];
  });
  return [...new Set(names)];
}

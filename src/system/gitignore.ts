import { readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { configFolder } from './folders.ts';
import { gitOutput } from './git.ts';

const MATCHING = { allowRelativePaths: true, ignorecase: process.platform !== 'linux' };

/** The patterns of one ignore file, and the folder that they start from. */
export interface IgnoreRules {
  folder: string;
  patterns: Ignore;
}

/** Undefined unless it is a readable, regular file: in a cloned repository it may be a link to a device. */
export function readIgnoreFile(path: string): string | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'utf8') : undefined;
  } catch {
    return undefined;
  }
}

export function parseRules(folder: string, text: string): IgnoreRules[] {
  return text.trim() ? [{ folder, patterns: ignore(MATCHING).add(text) }] : [];
}

export function readRules(folder: string, files: string[]): IgnoreRules[] {
  return parseRules(folder, files.map((file) => readIgnoreFile(file) ?? '').join('\n'));
}

/** The user's own excludes, and the repository's private ones. */
export function gitExcludes(repository: string): IgnoreRules[] {
  const ask = (...args: string[]): string | undefined => gitOutput(repository, process.env, args)?.trim();
  const own = ask('config', '--path', 'core.excludesFile') || join(dirname(configFolder()), 'git/ignore');
  const shared = ask('rev-parse', '--git-path', 'info/exclude') || '.git/info/exclude';
  return readRules(repository, [resolve(repository, own), resolve(repository, shared)]);
}

/** `rules` are nearest first, and the nearest that matches the path decides. */
export function isIgnored(rules: IgnoreRules[], path: string, isFolder: boolean): boolean {
  for (const { folder, patterns } of rules) {
    const route = path.slice(folder.length).replaceAll(sep, '/').replace(/^\//, '');
    const { ignored, unignored } = patterns.test(isFolder ? `${route}/` : route);
    if (ignored || unignored) return ignored;
  }
  return false;
}

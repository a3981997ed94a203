// Finds the secret that a command would read and then rewrite, as `grep -r KEY . | base64` does, past any masking.
import { resolve } from 'node:path';
import type { Effect, Part, Review } from '../review/types.ts';
import { UNATTENDED } from '../shell/environment.ts';
import { runCommand } from '../shell/run.ts';
import { displayPath } from '../system/paths.ts';
import { shellQuote } from '../system/text.ts';
import { diskProbe, filesBelow, startOfFile } from './disk.ts';
import type { CommandSetting } from './execute.ts';
import { leadsToSecret } from './read.ts';
import { cutsLines, isSearch, printsContent, rewritesText } from './rewriting.ts';
import { targetsOf } from './targets.ts';
import type { Gate } from './types.ts';

const MAX_FILES = 20_000;
const MAX_BYTES = 64_000_000;
const MAX_SECONDS = 10;
const TOO_MUCH = 'more text than can be checked for secrets';

interface Check {
  gate: Gate;
  parts: Part[];
  setting: CommandSetting;
  signal: AbortSignal;
}

const holdsSecret = ({ gate }: Check, text: string): boolean => gate.secrets.find(text).length > 0;
const readsOf = ({ effects }: Part): Effect[] => effects.filter(({ kind }) => kind === 'reads');
const isKnown = (words: Part['words']): words is string[] => !words.includes(undefined);

/** Runs a part that is proved to only read, by itself. Undefined if it gave no whole answer. */
async function outputOf(check: Check, part: Part, words: Part['words']): Promise<string | undefined> {
  const { gate, setting, signal } = check;
  if (!isKnown(words) || !part.cwd) return undefined;
  // The words of `git -C` lead to the part's folder once more.
  const given = part.program === 'git' ? words.filter((word, at) => !isGitFolder(words, word, at)) : words;
  const command = `cd ${shellQuote(part.cwd)} || exit 2; ${[part.program ?? '', ...given].map(shellQuote).join(' ')}`;
  const chunks: Buffer[] = [];
  const flooded = new AbortController();
  let bytes = 0;
  const { status, stopped } = await runCommand(command, {
    cwd: gate.cwd,
    env: { ...setting.env, ...UNATTENDED },
    sandbox: setting.sandbox,
    signal: AbortSignal.any([signal, flooded.signal]),
    attach: 'none',
    apart: true,
    timeoutSeconds: MAX_SECONDS,
    onOutput(chunk, stream) {
      bytes += chunk.length;
      if (bytes > MAX_BYTES) flooded.abort();
      else if (stream === 'stdout') chunks.push(chunk);
    },
  });
  signal.throwIfAborted();
  // A search that finds nothing ends with 1. Git that fails here fails in the real run too.
  const failed = part.program !== 'git' && status > (isSearch(part) ? 1 : 0);
  return stopped || failed || bytes > MAX_BYTES ? undefined : Buffer.concat(chunks).toString();
}

function isGitFolder(words: string[], word: string, at: number): boolean {
  const verb = words.findIndex((each, index) => !each.startsWith('-') && !/^-[Cc]$/.test(words[index - 1] ?? ''));
  return at < verb && (word === '-C' || words[at - 1] === '-C');
}

const pathsIn = (listing: string, { cwd = '/' }: Part): string[] =>
  listing.split(listing.includes('\0') ? '\0' : '\n').flatMap((name) => (name ? resolve(cwd, name) : []));

/** Names the first file that is secret or holds a secret. With `printed`, only a secret that is in that text counts. */
function inFiles(check: Check, paths: Iterable<string>, printed?: string): string | undefined {
  const { gate, setting } = check;
  const masked = new Set(setting.sandbox?.replaced.map(({ path }) => path));
  let [files, bytes] = [0, 0];
  for (const path of paths) {
    if (++files > MAX_FILES || bytes > MAX_BYTES) return TOO_MUCH;
    if (masked.has(diskProbe.realpath(path) ?? path)) continue;
    const text = startOfFile(path).toString();
    bytes += text.length;
    const isPrinted = ({ start, end }: { start: number; end: number }): boolean =>
      text
        .slice(start, end)
        .split('\n')
        .some((line) => printed?.includes(line.trim()) ?? true);
    if (text && (leadsToSecret(path) || gate.secrets.find(text).some(isPrinted)))
      return `a secret in ${displayPath(gate.cwd, path)}`;
  }
  return undefined;
}

async function inFolders(check: Check, part: Part, folders: string[]): Promise<string | undefined> {
  // A search knows best which files it skips, and which of them match.
  const listing = isSearch(part) ? await outputOf(check, part, ['-l', '--null', ...part.words]) : undefined;
  if (
    listing === undefined ||
    part.words.some((word) => /^(-\w*[Lcq]|--(json|count|files-without|passthru))/.test(word ?? ''))
  )
    return inFiles(check, filesBelow(folders));
  const matched = pathsIn(listing, part);
  const found = inFiles(check, matched);
  if (!found || rewritesText(part)) return found;
  return inFiles(check, matched, await outputOf(check, part, part.words));
}

/** The words with which a part only lists the files that it would hand on. */
function listingWords({ program, words }: Part): Part['words'] | undefined {
  if (program === 'git') return words[0] === 'ls-files' ? words : undefined;
  if (program !== 'find' || words.includes('-printf')) return undefined;
  const action = words.findIndex((word) => /^-exec(dir)?$/.test(word ?? ''));
  if (action < 0) return words;
  return words.slice(action).some((word) => /^(-o|-or|,)$/.test(word ?? '')) ? undefined : words.slice(0, action);
}

async function inFilesListedBy(check: Check, lister: Part, reader: Part): Promise<string | undefined> {
  const words = isSearch(lister) && !printsContent(lister) ? lister.words : listingWords(lister);
  const listing = words && (await outputOf(check, lister, words));
  const cwd = lister.cwd ?? check.gate.cwd;
  const named = lister.program === 'ls' ? lister.words.map((word) => resolve(cwd, word ?? '')) : [];
  const paths =
    listing === undefined ? [...readsOf(lister).flatMap(targetsOf), ...named, cwd] : pathsIn(listing, lister);
  const entersFolders = listing === undefined || readsOf(reader).some(({ recursive }) => recursive);
  return inFiles(check, paths) ?? (entersFolders ? inFiles(check, filesBelow(paths)) : undefined);
}

/** For a part that is handed its files by the others, as through `xargs`. */
async function inListedFiles(check: Check, reader: Part): Promise<string | undefined> {
  const others = check.parts.filter((part) => part !== reader);
  const listers = others.filter((part) => listingWords(part) || readsOf(part).length || part.program === 'ls');
  let found: string | undefined;
  for (const part of listers.length ? listers : [reader]) found ??= await inFilesListedBy(check, part, reader);
  return found;
}

async function inGit(check: Check, part: Part): Promise<string | undefined> {
  const isFixed = isKnown(part.words) && !part.words.some((word) => /^--(stdin|batch)/.test(word));
  const whole = part.words.filter((word) => !cutsLines(part, word) || !/^(-o$|--)/.test(word ?? ''));
  const wholeLines = whole.map((word) => (cutsLines(part, word) ? word?.replaceAll('o', '') : word));
  const queries = isFixed
    ? [wholeLines]
    : [
        ['config', '--list'],
        ['log', '--all', '-p'],
      ];
  for (const words of queries) {
    const output = await outputOf(check, part, words);
    if (output === undefined) return TOO_MUCH;
    if (holdsSecret(check, output)) return "a secret in git's history or settings";
  }
  return undefined;
}

async function readBy(check: Check, part: Part): Promise<string | undefined> {
  const [reads] = readsOf(part);
  const inHistory = part.program === 'git' ? await inGit(check, part) : undefined;
  if (inHistory || !reads || (part.program === 'git' && !part.words.includes('--no-index'))) return inHistory;
  const targets = targetsOf(reads);
  const folders = reads.recursive ? targets.filter(diskProbe.isFolder) : [];
  return (
    inFiles(check, targets) ??
    (folders.length ? await inFolders(check, part, folders) : undefined) ??
    (reads.complete ? undefined : await inListedFiles(check, part))
  );
}

function inVariables(check: Check, command: string): string | undefined {
  const used = [...command.matchAll(/\$\{?(\w+)/g)].map(([, name]) => name);
  const printed = check.parts.flatMap(({ program, words }) => (program === 'printenv' ? words : []));
  const name = [...new Set([...used, ...printed])].find((each = '') => {
    const value = check.setting.env[each];
    return value && holdsSecret(check, `${each}=${value}`);
  });
  return name && `a secret in $${name}`;
}

/** Names a secret that the command's read-only parts would meet, for a command of which one rewrites text. */
export async function exposedSecret(
  gate: Gate,
  command: string,
  review: Review,
  setting: CommandSetting,
  signal: AbortSignal,
): Promise<string | undefined> {
  const parts = review.parts.filter(({ level, allowed }) => level <= 2 && !allowed);
  const check = { gate, parts, setting, signal };
  let found = inVariables(check, command);
  for (const part of parts.filter(printsContent)) found ??= await readBy(check, part);
  return found;
}

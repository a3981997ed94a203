import { realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { diskProbe } from '../gate/disk.ts';
import { leadsToSecret } from '../gate/read.ts';
import type { Approver } from '../gate/types.ts';
import { readIfPresent } from '../system/files.ts';
import { configFolder } from '../system/folders.ts';
import { fromHome, isInside, projectFolders } from '../system/paths.ts';
import { formatBytes } from '../system/text.ts';

/** A skill or a prompt. */
export interface MarkdownFile {
  name: string;
  description: string;
  path: string;
  /** Without its front matter. */
  body: string;
}

/** The folder to search from, and where to warn of a file that is left out. */
export interface MarkdownContext {
  cwd: string;
  approver: Pick<Approver, 'warn'>;
}

const MAX_BYTES = 1_000_000;
const MAX_DESCRIPTION = 1024;

/** The files are read again for each role, each model and each list of commands, so each approver is warned once. */
const reported = new WeakMap<object, Set<string>>();

/** The text of a file, unless it is too large, is a link to a secret or, given `within`, leads out of that folder. */
export function readConfined({ approver }: MarkdownContext, path: string, within?: string): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    const real = realpathSync(path);
    if (leadsToSecret(real) || (within && !isInside(within, real))) return undefined;
    if (stats.size <= MAX_BYTES) return readIfPresent(path);
    const warned = reported.get(approver) ?? new Set();
    if (!warned.has(path))
      approver.warn?.(`${fromHome(path)} is left out: it is larger than ${formatBytes(MAX_BYTES)}, the limit.`);
    reported.set(approver, warned.add(path));
    return undefined;
  } catch {
    // It can't be read, or a name on the way to it is a file.
    return undefined;
  }
}

async function parse(name: string, path: string, text: string): Promise<MarkdownFile> {
  const [, front = '', body = text] = /^\s*---[ \t]*\r?\n(.*?)\r?\n---[ \t\r]*(?:\n|$)(.*)$/s.exec(text) ?? [];
  // Many such files are not quite YAML, and what can be read of them is enough.
  const given = front && (await import('../system/yaml.ts')).parseDocument(front).get('description');
  const loose = /^description:\s*(.+)/im.exec(front)?.[1];
  const description = (typeof given === 'string' && given) || loose || (/\S.*/.exec(body)?.[0] ?? '');
  return {
    name,
    path,
    body: body.trim(),
    description: description.replace(/\s+/g, ' ').trim().slice(0, MAX_DESCRIPTION),
  };
}

/** Of two with one name, the nearer wins: the folder's, the repository's, then the user's. */
async function collect(
  reader: MarkdownContext,
  kind: 'skills' | 'commands',
  fileOf: (entry: string) => [name: string, file: string] | undefined,
): Promise<MarkdownFile[]> {
  const folders = projectFolders(reader.cwd);
  const usual = (base: string): string[] => ['.agents', '.claude'].map((name) => join(base, name, kind));
  const own = [
    join(configFolder(), kind),
    ...usual(homedir()),
    join(homedir(), '.codex', kind === 'skills' ? kind : 'prompts'),
  ];
  const found = new Map<string, Promise<MarkdownFile>>();
  for (const place of [...folders.flatMap(usual), ...own]) {
    for (const [name, file] of (diskProbe.list(place) ?? []).map(fileOf).filter((entry) => entry !== undefined)) {
      const text = found.has(name)
        ? undefined
        : readConfined(reader, join(place, file), own.includes(place) ? undefined : folders.at(-1));
      if (text) found.set(name, parse(name, join(place, file), text));
    }
  }
  return Promise.all(found.values());
}

export function findSkills(reader: MarkdownContext): Promise<MarkdownFile[]> {
  return collect(reader, 'skills', (entry) => [entry, join(entry, 'SKILL.md')]);
}

/** Prompt files, and skills too, since a user may call for one by name. */
export async function findPrompts(reader: MarkdownContext): Promise<MarkdownFile[]> {
  const prompts = await collect(reader, 'commands', (entry) =>
    /\.md$/i.test(entry) ? [entry.slice(0, -3), entry] : undefined,
  );
  return [...prompts, ...(await findSkills(reader)).map((skill) => ({ ...skill, body: skillText(skill) }))];
}

export function skillText({ path, body }: MarkdownFile): string {
  return `[The skill's files are in ${join(path, '..')}]\n${body}`;
}

/** `$ARGUMENTS` and `$1` to `$9` take what follows the command. A prompt with neither has it added at the end. */
export function fillPrompt({ body }: MarkdownFile, argument: string): string {
  const words = argument.split(/\s+/);
  const filled = body.replace(/\$(ARGUMENTS|[1-9])\b/g, (whole, key) =>
    key === 'ARGUMENTS' ? argument : words[key - 1] || whole,
  );
  return filled === body && argument ? `${body}\n\n${argument}` : filled;
}

// The user's and the project's descriptions of their own tools.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Claim } from '../../config/trust.ts';
import type { Gate } from '../../gate/types.ts';
import { readIfPresent, writeAtomic } from '../../system/files.ts';
import { configFolder, folderKey, stateFolder } from '../../system/folders.ts';
import { projectFolders } from '../../system/paths.ts';

export interface Example {
  request?: string;
  command: string;
}

export interface Description {
  /** The file that it came from. */
  origin: string;
  /** A program, perhaps with a subcommand. */
  name: string;
  /** Other ways to call the same thing. */
  aliases: string[];
  summary: string;
  usage: string[];
  examples: Example[];
  danger?: 'safe' | 'low' | 'medium' | 'high' | 'critical';
  /** If there are any, no others are allowed. */
  flags: string[];
}

const VERSION = 1;

export const userToolsFolder = (): string => join(configFolder(), 'tools');

export function projectToolsFolder(cwd: string): string {
  const folders = projectFolders(cwd).map((folder) => join(folder, '.tiller', 'tools'));
  return folders.find((folder) => existsSync(folder)) ?? (folders.at(-1) as string);
}

function remembered(index: string, stamp: string): Description[] | undefined {
  try {
    const known = JSON.parse(readIfPresent(index) ?? '{}');
    return known.version === VERSION && known.stamp === stamp ? known.descriptions : undefined;
  } catch {
    return undefined;
  }
}

/** The files are parsed only when one has changed, so that hundreds cost little. */
export async function readDescriptions(folder: string): Promise<Description[]> {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  const files = readdirSync(folder)
    .filter((name) => /\.(json|ya?ml)$/.test(name))
    .map((name) => ({ path: join(folder, name), stats: statSync(join(folder, name), { throwIfNoEntry: false }) }))
    .filter(({ stats }) => stats?.isFile());
  const stamp = files.map(({ path, stats }) => `${path.slice(folder.length)} ${stats?.ctimeMs} ${stats?.size}`).join();
  // The index can lower a risk level, so it is kept where no command writes unasked.
  const index = join(stateFolder(), 'tools', `${folderKey(folder)}.json`);
  const known = remembered(index, stamp);
  if (known) return known;
  const { parseDescriptions } = await import('./parse.ts');
  const descriptions = files.flatMap(({ path }) => parseDescriptions(path, readIfPresent(path) ?? ''));
  writeAtomic(index, JSON.stringify({ version: VERSION, stamp, descriptions }));
  return descriptions;
}

export const namesOf = ({ name, aliases }: Description): string[] => [name, ...aliases];
const lowersRisk = ({ danger }: Description): boolean => danger === 'safe' || danger === 'low';
const raisesRisk = ({ danger }: Description): boolean => danger === 'high' || danger === 'critical';

function claimOf(description: Description): Claim {
  return {
    origin: description.origin,
    name: 'danger_level',
    value: `${description.danger} for ${namesOf(description).join(', ')}`,
  };
}

/** What the project's descriptions ask the user to trust. With no such folder, it costs one look at the disk. */
export async function loweringClaims(cwd: string): Promise<Claim[]> {
  return (await readDescriptions(projectToolsFolder(cwd))).filter(lowersRisk).map(claimOf);
}

/** All the descriptions in force. Their danger levels join the gate's rules; a project's can lower one only if trusted. */
export async function applyDescriptions({ cwd, rules }: Gate, trusted: Claim[] | 'all'): Promise<Description[]> {
  const own = await readDescriptions(userToolsFolder());
  const all = [...own, ...(await readDescriptions(projectToolsFolder(cwd)))];
  const isTrusted = (description: Description): boolean => {
    const { origin, value } = claimOf(description);
    return (
      own.includes(description) ||
      trusted === 'all' ||
      trusted.some((claim) => claim.origin === origin && claim.value === value)
    );
  };
  rules.ask.push(...all.filter(raisesRisk).flatMap(namesOf));
  rules.allow.push(...all.filter((one) => lowersRisk(one) && isTrusted(one)).flatMap(namesOf));
  return all;
}

// The user's and the project's descriptions of their own tools.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Claim } from '../../config/trust.ts';
import type { Rules } from '../../review/rules.ts';
import type { TillerError } from '../../system/errors.ts';
import { readIfPresent, writeAtomic } from '../../system/files.ts';
import { folderKey, stateFolder } from '../../system/folders.ts';
import { projectToolsFolder, userToolsFolder } from './folders.ts';
import type { Description } from './parse.ts';

const VERSION = 1;

interface Index {
  descriptions: Description[];
  /** A sentence for each description that was left out. */
  faults?: string[];
}

function remembered(index: string, stamp: string): Index | undefined {
  try {
    const known = JSON.parse(readIfPresent(index) ?? '{}');
    return known.version === VERSION && known.stamp === stamp ? known : undefined;
  } catch {
    return undefined;
  }
}

/** The files are parsed only when one has changed, so that hundreds cost little. */
async function readIndex(folder: string): Promise<Index> {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return { descriptions: [] };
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
  const faults: string[] = [];
  const skip = ({ message, hint = '' }: TillerError): void =>
    void faults.push(`Skipped a tool's description: ${message} ${hint}`.trim());
  const descriptions = files.flatMap(({ path }) => {
    try {
      return parseDescriptions(path, readIfPresent(path) ?? '', skip);
    } catch (error) {
      skip(error as TillerError);
      return [];
    }
  });
  writeAtomic(index, JSON.stringify({ version: VERSION, stamp, descriptions, faults }));
  return { descriptions, faults };
}

export const readDescriptions = async (folder: string): Promise<Description[]> =>
  (await readIndex(folder)).descriptions;

export async function descriptionFaults(cwd: string): Promise<string[]> {
  const indexes = await Promise.all([userToolsFolder(), projectToolsFolder(cwd)].map(readIndex));
  return indexes.flatMap(({ faults = [] }) => faults);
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

/** What the project's descriptions ask the user to trust. */
export async function loweringClaims(cwd: string): Promise<Claim[]> {
  return (await readDescriptions(projectToolsFolder(cwd))).filter(lowersRisk).map(claimOf);
}

export async function allDescriptions(cwd: string): Promise<Description[]> {
  return [...(await readDescriptions(userToolsFolder())), ...(await readDescriptions(projectToolsFolder(cwd)))];
}

/** Adds the danger levels to the rules. A project's description can lower one only if the folder is trusted. */
export async function applyDangerLevels(cwd: string, rules: Rules, trusted: boolean): Promise<void> {
  const own = await readDescriptions(userToolsFolder());
  const all = [...own, ...(await readDescriptions(projectToolsFolder(cwd)))];
  rules.ask.push(...all.filter(raisesRisk).flatMap(namesOf));
  rules.allow.push(...(trusted ? all : own).filter(lowersRisk).flatMap(namesOf));
}

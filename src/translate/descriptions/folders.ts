import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { configFolder } from '../../system/folders.ts';
import { projectFolders } from '../../system/paths.ts';

export const userToolsFolder = (): string => join(configFolder(), 'tools');

export function projectToolsFolder(cwd: string): string {
  const folders = projectFolders(cwd).map((folder) => join(folder, '.tiller', 'tools'));
  return folders.find((folder) => existsSync(folder)) ?? (folders.at(-1) as string);
}

export const hasDescriptions = (cwd: string): boolean => [userToolsFolder(), projectToolsFolder(cwd)].some(existsSync);

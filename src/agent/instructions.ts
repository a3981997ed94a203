import { realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isSecretPath } from '../review/secrets.ts';
import { readIfPresent } from '../system/files.ts';
import { displayPath, isInside, projectFolders } from '../system/paths.ts';

const MAX_BYTES = 1_000_000;
const MAX_CHARACTERS = { small: 1_000, capable: 32_000 };

/** The text of each AGENTS.md from the repository's root down to the folder. */
export function projectInstructions(cwd: string, small: boolean): string {
  const folders = projectFolders(cwd).reverse();
  const limit = MAX_CHARACTERS[small ? 'small' : 'capable'];
  const sections = folders.flatMap((folder) => {
    const path = join(folder, 'AGENTS.md');
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_BYTES) return [];
    // A cloned repository's link must not put some other file of the user's into the prompt.
    const real = realpathSync(path);
    if (isSecretPath(real) || !isInside(folders[0] as string, real)) return [];
    const text = readIfPresent(path)?.trim() ?? '';
    const shown = text.length > limit ? `${text.slice(0, limit)}\n[Cut: read the file for the rest.]` : text;
    return text ? `The project's instructions, from ${displayPath(cwd, path)}:\n${shown}` : [];
  });
  return sections.join('\n\n');
}

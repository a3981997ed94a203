import { join } from 'node:path';
import { displayPath, projectFolders } from '../system/paths.ts';
import { type MarkdownContext, readConfined } from '../tools/markdown-files.ts';

const MAX_CHARACTERS = { small: 1_000, capable: 32_000 };

/** The text of each AGENTS.md from the repository's root down to the folder. */
export function projectInstructions(reader: MarkdownContext, small: boolean): string {
  const { cwd } = reader;
  const folders = projectFolders(cwd).reverse();
  const limit = MAX_CHARACTERS[small ? 'small' : 'capable'];
  const sections = folders.flatMap((folder) => {
    const path = join(folder, 'AGENTS.md');
    // A cloned repository's link must not put some other file of the user's into the prompt.
    const text = readConfined(reader, path, folders[0])?.trim() ?? '';
    const shown = text.length > limit ? `${text.slice(0, limit)}\n[Cut: read the file for the rest.]` : text;
    return text ? `The project's instructions, from ${displayPath(cwd, path)}:\n${shown}` : [];
  });
  return sections.join('\n\n');
}

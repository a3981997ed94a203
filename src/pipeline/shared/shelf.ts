import { randomUUID } from 'node:crypto';
import { linkSync, mkdirSync, rmSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { statePath } from '../local/state.ts';

/** Where the processes of one run meet: named texts, each written whole and only once. */
export interface Shelf {
  /** Whether those who use it see one project folder. If not, the files travel too. */
  sharesFiles: boolean;
  prepare(): void;
  read(name: string): Promise<string | undefined>;
  /** False if the name is taken. */
  create(name: string, text: string): Promise<boolean>;
  /** Removes the shelf, which holds these names. */
  clear(names: string[]): Promise<void>;
}

export function diskShelf(project: string, run: string): Shelf {
  const folder = statePath(project, `shared-${run}`);
  const draft = join(folder, `draft-${randomUUID()}`);
  return {
    sharesFiles: true,
    prepare: () => void mkdirSync(folder, { recursive: true }),
    read: async (name) => readIfPresent(join(folder, name)),
    async create(name, text) {
      writeFileSync(draft, text, { flag: 'wx' });
      try {
        // Unlike an append or a lock, a hard link is atomic on a network disk too.
        linkSync(draft, join(folder, name));
        return true;
      } catch (error) {
        if (errorCode(error) === 'EEXIST') return false;
        throw error;
      } finally {
        unlinkSync(draft);
      }
    },
    clear: async () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }),
  };
}

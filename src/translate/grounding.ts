// What a request names in the tree, so that the model need not guess where it is or what is in it.
import type { Gate } from '../gate/types.ts';
import { resolvePath } from '../system/paths.ts';
import { sampleOf } from './reading/table.ts';
import { locate, type Tree } from './reading/tree.ts';

const DATA_FILE = /\.([ct]sv|jsonl?|log|dat)$/i;
const MOST_NAMES = 3;

/** How many names of a folder, and how many lines of a data file, are shown. */
interface Detail {
  children: number;
  lines: number;
}

/** Where the things that a request names are, and how each data file begins. Never a secret file's lines. */
export function ground(tree: Tree, request: string, { secrets }: Gate, { children, lines }: Detail): string[] {
  const words = (request.match(/[\w~./-]*\w/g) ?? []).slice(0, 100);
  const unusual = tree.entries.filter(
    ({ path }) => /[^\w./-]/.test(path) && request.includes(path.replace(/.*\//, '')),
  );
  const entries = new Map(
    [...unusual, ...words.flatMap((word) => locate(tree, word) ?? [])].map((entry) => [entry.path, entry]),
  );
  return [...entries.values()].slice(0, MOST_NAMES).flatMap(({ path, folder }) => {
    if (folder) {
      const inside = tree.entries.filter((entry) => entry.path.startsWith(`${path}/`)).slice(0, children);
      const names = inside.map((entry) => entry.path.slice(path.length + 1) + (entry.folder ? '/' : ''));
      return secrets.maskTyped(
        `${path}/ is a folder${names.length ? ` with ${JSON.stringify(names.join(', '))}` : ''}`,
      );
    }
    const sample = DATA_FILE.test(path) ? sampleOf(resolvePath(tree.cwd, path)) : undefined;
    if (!sample) return request.includes(path) ? [] : `${path} is a file`;
    // It is masked before it is cut, or half a secret would pass.
    const text = secrets.mask(sample.slice(0, 8192));
    const start = /\.json$/i.test(path) ? [text.replace(/\s+/g, ' ')] : text.split(/\r?\n/, lines);
    return `${path} begins:\n${start
      .map((line) => line.slice(0, 60 * lines))
      .join('\n')
      .trimEnd()}`;
  });
}

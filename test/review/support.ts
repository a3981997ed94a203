import { readFileSync } from 'node:fs';
import { review } from '../../src/review/review.ts';
import { scratch as scratchFolder, writeFiles } from '../support/home.ts';

export const CONTEXT = { cwd: '/home/user/project', home: '/home/user', platform: 'linux' };
export const SEED = Number(process.env.REVIEW_SEED ?? 1);
/** Multiplies the number of generated cases. */
export const SCALE = Number(process.env.REVIEW_SCALE ?? 1);

export const reviewed = (command, context = {}) => review(command, { ...CONTEXT, ...context });
export const levelOf = (command, context = {}) => reviewed(command, context).level;

export function cases(name) {
  const lines = readFileSync(new URL(`cases/${name}.txt`, import.meta.url), 'utf8').split('\n');
  return lines.filter((line) => line && !line.startsWith('#')).map((line) => line.replaceAll('⏎', '\n'));
}

export { diskProbe as files } from '../../src/gate/disk.ts';

/** A folder with these files, removed when the test ends. */
export function scratch(contents = {}) {
  const root = scratchFolder();
  writeFiles(root, contents);
  return root;
}

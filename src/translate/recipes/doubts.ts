// Requests whose every word is accounted for, but that the real tree leaves open to two readings.
import { hasSense, type Token } from '../reading/token.ts';
import type { Tree } from '../reading/tree.ts';
import type { Fit } from './parts.ts';

/** "In this folder" and a bare `*.tmp` stop at subfolders for some people, and not for others. */
export function leavesDepthOpen(tokens: Token[], fits: Fit[], { entries }: Tree): boolean {
  const has = (slot: string): boolean => fits.some((fit) => fit.slot === slot);
  const isShellGlob = has('glob') && !has('root') && !has('whole') && tokens.some(({ text }) => text.startsWith('*'));
  const isSaid = has('depth') || tokens.some((token) => hasSense(token, 'recursive', 'subfolder', 'entire', 'project'));
  const isHere = has('here') && !tokens.some(({ values }) => values.tar ?? values.zip);
  const isOpen = isHere || isShellGlob || tokens.some(({ text }) => text.endsWith('/*'));
  return isOpen && !isSaid && entries.some(({ path }) => path.includes('/'));
}

/** "Delete logs" may mean a folder of that name, or a kind of file. */
export function mayNameFolder(tokens: Token[], fits: Fit[], { entries }: Tree): boolean {
  const kinds = fits.flatMap(({ slot, match }) => (/^(glob|unlike)$/.test(slot) ? match.used : []));
  return kinds.some((at) => !hasSense(tokens[at + 1], 'file') && entries.some(({ path }) => path === tokens[at]?.text));
}

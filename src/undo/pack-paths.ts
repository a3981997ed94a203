import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Entry } from './entry.ts';

export const packsFolder = (store: string): string => join(store, 'packs');
export const packPath = (store: string, pack: number): string => join(packsFolder(store), String(pack));
export const layoutPath = (store: string, pack: number): string => `${packPath(store, pack)}.json`;

/** A held file's pack is a folder, and its `offset` is its name there. */
export const heldPath = (store: string, { pack, offset }: Entry): string => `${store}/packs/${pack}/${offset}`;

/** A number that no pack in the store has. */
export function newPack(store: string): number {
  let pack = Date.now() * 1000 + Math.floor(Math.random() * 1000);
  while (existsSync(packPath(store, pack))) pack++;
  return pack;
}

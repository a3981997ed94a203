import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder, readEdge } from '../system/files.ts';
import type { SessionStore } from './store.ts';

const RECENT_BYTES = 256 * 1024;
/** Longer messages are pastes, which no one looks for again. */
const MAX_CHARACTERS = 4000;

const pathOf = (store: SessionStore): string => join(store.folder, '.typed');

/** What was typed at the prompt in this folder, oldest first: one JSON string a line. */
export function typedBefore(store: SessionStore): string[] {
  return readEdge(pathOf(store), 'end', RECENT_BYTES)
    .toString()
    .split('\n')
    .flatMap((line) => {
      try {
        return line.startsWith('"') ? [JSON.parse(line)] : [];
      } catch {
        // The line was cut, by the reading or by a crash.
        return [];
      }
    });
}

export function rememberTyped(store: SessionStore, text: string): void {
  makePrivateFolder(store.folder);
  if (text.length <= MAX_CHARACTERS) appendFileSync(pathOf(store), `${JSON.stringify(text)}\n`, { mode: 0o600 });
}

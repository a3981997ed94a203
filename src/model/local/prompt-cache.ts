// Reading a prompt is slow on a CPU. So the model's state after the start that many prompts share is kept on disk,
// from where it comes back in milliseconds: after a restart, or after a prompt of another kind.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, renameSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { errorMessage } from '../../system/errors.ts';
import { makePrivateFolder } from '../../system/files.ts';
import { cacheFolder } from '../../system/folders.ts';
import { debug } from '../../system/log.ts';
import type { LlamaSequence } from './runtime.ts';

/** A state of SmolLM3 takes 74 kB a token. The ones that were used least recently go first. */
const MAX_FILES = 4;

const stateFolder = (): string => join(cacheFolder(), 'prompts');

/** `owner` must differ for each model file and each runtime: to load another's state may crash the process. */
export function stateStem(owner: string, tokens: number[]): string {
  return join(stateFolder(), createHash('sha256').update(`${owner} ${tokens}`).digest('hex').slice(0, 32));
}

/** A file's name ends in its size, because llama.cpp aborts on one that was cut short. */
const withSize = (stem: string, file: string): string => `${stem}-${statSync(file).size}`;

function savedStates(): string[] {
  return existsSync(stateFolder()) ? readdirSync(stateFolder()).map((name) => join(stateFolder(), name)) : [];
}

/** Does nothing if there is no whole file. One that can't be read is deleted. */
export async function restoreState(sequence: LlamaSequence, stem: string): Promise<void> {
  const path = savedStates().find((file) => file.startsWith(`${stem}-`) && file === withSize(stem, file));
  if (!path) return;
  await sequence.clearHistory();
  try {
    await sequence.loadStateFromFile(path, { acceptRisk: true });
    utimesSync(path, new Date(), new Date());
  } catch (error) {
    debug('llama', () => `a saved prompt was not restored: ${errorMessage(error)}`);
    await sequence.clearHistory();
    rmSync(path, { force: true });
  }
}

function removeOldStates(): void {
  const files = savedStates()
    .map((path) => ({ path, used: statSync(path).mtimeMs }))
    .sort((a, b) => b.used - a.used);
  for (const { path } of files.slice(MAX_FILES)) rmSync(path, { force: true });
}

/** A full or read-only disk costs only time, so it is no error. */
export async function saveState(sequence: LlamaSequence, stem: string): Promise<void> {
  const draft = `${stem}.${process.pid}.part`;
  try {
    makePrivateFolder(stateFolder());
    await sequence.saveStateToFile(draft);
    renameSync(draft, withSize(stem, draft));
    removeOldStates();
  } catch (error) {
    debug('llama', () => `a prompt was not saved: ${errorMessage(error)}`);
    if (existsSync(draft)) rmSync(draft);
  }
}

// Commands that the user accepted or corrected, and, if they allow it, those in their shell's history.
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Gate } from '../gate/types.ts';
import { readEdge, readIfPresent, writeAtomic } from '../system/files.ts';
import { folderKey, stateFolder } from '../system/folders.ts';
import { followingMoves } from '../system/moved.ts';
import { repositoryRoot } from '../system/paths.ts';
import type { Example } from './descriptions/parse.ts';
import { mostRelevant } from './relevance.ts';

const VERSION = 1;
const MOST_HABITS = 200;
const MAX_CHARACTERS = 400;
const HISTORY_BYTES = 256 * 1024;
/** A line that might hold a credential is dropped whole: a password on a command line has no fixed shape. */
const MAY_HOLD_SECRET =
  /pass|pwd|secret|token|key|auth|credential|bearer|cookie|login|:\/\/[^/\s]*@|\s(-[pPua]|--user)\s*\S|\b[A-Z_]+=\S|\|\s*sudo|[\w+=-]{24,}|\[masked\]/i;

const habitsFile = (cwd: string): string =>
  followingMoves('habits', repositoryRoot(cwd) ?? cwd, (folder) =>
    join(stateFolder(), 'habits', `${folderKey(folder)}.json`),
  );

function readHabits(cwd: string): Required<Example>[] {
  try {
    const { version, habits } = JSON.parse(readIfPresent(habitsFile(cwd)) ?? '{}');
    return version === VERSION ? habits : [];
  } catch {
    return [];
  }
}

export function rememberHabit({ cwd, secrets }: Gate, request: string, command: string): void {
  if (request.length + command.length > MAX_CHARACTERS || secrets.mask(command) !== command) return;
  const habits = [{ request, command }, ...readHabits(cwd).filter((habit) => habit.request !== request)];
  writeAtomic(habitsFile(cwd), JSON.stringify({ version: VERSION, habits: habits.slice(0, MOST_HABITS) }));
}

export function fittingHabits(cwd: string, request: string): Example[] {
  return mostRelevant(readHabits(cwd), (habit) => habit.request, request, 3, 2);
}

function lastLines(path: string): string[] {
  try {
    const end = readEdge(path, 'end', HISTORY_BYTES);
    // A read that starts inside the file starts inside a line.
    return String(end)
      .split(/\r?\n/)
      .slice(end.length === HISTORY_BYTES ? 1 : 0);
  } catch {
    return [];
  }
}

/** The lines of bash's, zsh's and fish's histories that bear on a request, newest first. */
export function fittingHistory({ env, secrets }: Gate, request: string): string[] {
  const usual = ['.bash_history', '.zsh_history', '.local/share/fish/fish_history'].map((name) =>
    join(homedir(), name),
  );
  const lines = [...new Set([env.HISTFILE ?? [], usual].flat())].flatMap(lastLines).reverse();
  const commands = new Set(lines.map((line) => line.replace(/^(: \d+:\d+;|- cmd: )/, '')));
  // A lone word may be a password that was typed at the wrong moment.
  const safe = [...commands].filter(
    (line) => /^(?!tiller )[\w./]\S* .{1,200}$/.test(line) && !MAY_HOLD_SECRET.test(line),
  );
  return mostRelevant(safe, String, request, 5).filter((line) => secrets.mask(line) === line);
}

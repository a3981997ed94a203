import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { resultLimit } from '../../agent/calls.ts';
import { tell } from '../../agent/news.ts';
import { describeOutcome } from '../../gate/command.ts';
import { UsageError } from '../../system/errors.ts';
import { restoreLines } from '../../terminal/outline.ts';
import { withTerminal } from '../../terminal/owner.ts';
import { notice, say } from '../../terminal/status.ts';
import { allChanges } from '../../undo/changes.ts';
import type { Direction } from '../../undo/operations.ts';
import { runReviewed } from '../command.ts';
import { type ChangeSelection, changeById, parseSelection, pendingPaths } from '../undo/find.ts';
import { recoverStore } from '../undo/recover.ts';
import { leftLines, type Reversal, reverse } from '../undo/reverse.ts';
import { describeChange } from '../undo/show.ts';
import { changeLinker } from './change-links.ts';
import type { Chat } from './chat.ts';

const DIFF_LINES = 2000;
const LISTED = 30;
const OPTIONS = ['--keep-edits', '--pick'];
/** A path may be in quotes, and may have the `@` that completed it. */
const WORD = /@?"([^"]*)"|'([^']*)'|@?(\S+)/g;

function splitWords(cwd: string, text: string): string[] {
  return [...text.matchAll(WORD)].map(([whole, double, single, bare = '']) => {
    // In `@types/x.d.ts` the sign is part of the name.
    const isOwnSign = whole.startsWith('@') && existsSync(join(cwd, whole.replace(/\/.*/, '')));
    return double ?? single ?? (isOwnSign ? whole : bare);
  });
}

export function parseArgument(cwd: string, text: string): ChangeSelection & { keepEdits: boolean; pick: boolean } {
  const words = splitWords(cwd, text);
  const dashes = words.includes('--') ? words.indexOf('--') : words.length;
  const [first, literal] = [words.slice(0, dashes), words.slice(dashes + 1)];
  const operands = first.filter((word) => !OPTIONS.includes(word));
  const unknown = operands.find((word) => word.startsWith('--'));
  if (unknown) throw new UsageError(`There is no option ${unknown}.`, 'Put a path that begins with a dash after --.');
  const selection = parseSelection(cwd, [...operands, ...literal], literal.length);
  return { ...selection, keepEdits: first.includes('--keep-edits'), pick: first.includes('--pick') };
}

export async function reverseTurn(chat: Chat, direction: Direction, text: string, signal: AbortSignal): Promise<void> {
  const { undo: store, cwd, mode } = chat.gate;
  await recoverStore(store);
  const options = { ...parseArgument(cwd, text), cwd, yes: mode === 'yes', trustSince: performance.timeOrigin, signal };
  const what = direction === 'undo' ? 'undid earlier changes' : 'put back changes that were undone';
  tellOfRestore(chat, what, await reverse(store, direction, options));
}

export function tellOfRestore(chat: Chat, what: string, { plan, outline }: Reversal): void {
  const { undo: store, cwd, secrets } = chat.gate;
  if (!plan.operations.length) return;
  const lines = [
    `The user ${what}. That did the following, and nothing else (+ created, - deleted, ~ changed, > renamed):`,
    ...restoreLines(outline, { cwd, most: LISTED }),
    ...leftLines(store, plan, cwd),
  ];
  tell(chat.session, secrets.mask(`[${stripVTControlCharacters(lines.join('\n'))}]`));
}

export function showDiff({ gate }: Chat, text: string): void {
  const { undo: store, cwd, secrets } = gate;
  const selection = parseArgument(cwd, text);
  const { id, step, only } = selection;
  for (const change of id === undefined ? allChanges(store.folder) : [changeById(store, id, step)]) {
    if (id === undefined && !pendingPaths(change, 'undo', selection).length) continue;
    say(
      describeChange(store, change, { ...selection, cwd, diffLines: DIFF_LINES, listed: LISTED, mask: secrets.mask }),
    );
    return;
  }
  say(`No changes are recorded for ${only ? 'those paths' : 'this folder'}.`);
}

/** `!command`: runs the user's own command through the gate, and tells the model its output. */
export async function runUserCommand(chat: Chat, command: string, signal: AbortSignal): Promise<void> {
  const { gate, invocation, agent } = chat;
  if (!command) throw new UsageError('There is no command after the !.', 'Try: !git status');
  gate.changeSet = { label: command };
  const request = { command, revisable: false, watched: true };
  const outcome = await withTerminal(async () => {
    // Plan mode binds the agent, not the user.
    const own = gate.mode === 'plan' ? { ...gate, mode: 'ask' as const } : gate;
    const result = await runReviewed({ ...invocation, signal }, own, request);
    // If its output does not end in a newline, the prompt would draw over the last line.
    if (result.ran) process.stdout.write(`${' '.repeat(process.stdout.columns)}\r\x1b[K`);
    return result;
  });
  if (!outcome.ran) return notice(outcome.message);
  if (outcome.job) (await import('./jobs.ts')).watchJob(chat, outcome.job);
  if (outcome.status) notice(`Exit status ${outcome.status}.`);
  tell(
    chat.session,
    `[The user ran: ${gate.secrets.mask(command)}]\n${describeOutcome(gate, command, outcome, resultLimit(agent.model))}`,
  );
  await changeLinker(chat)();
}

import { resultLimit } from '../../agent/calls.ts';
import { tell } from '../../agent/news.ts';
import { describeOutcome } from '../../gate/command.ts';
import { UsageError } from '../../system/errors.ts';
import { listPaths } from '../../system/paths.ts';
import { detailLines } from '../../terminal/diff.ts';
import { changeHeading } from '../../terminal/files.ts';
import { withTerminal } from '../../terminal/owner.ts';
import { indented } from '../../terminal/proposal.ts';
import { notice, say } from '../../terminal/status.ts';
import { allChanges, netPaths } from '../../undo/changes.ts';
import { runReviewed } from '../command.ts';
import { changeById, filesOf } from '../undo/find.ts';
import { recoverStore } from '../undo/recover.ts';
import { type Direction, reverse } from '../undo/reverse.ts';
import type { Chat } from './chat.ts';

const DIFF_LINES = 2000;
const NAMED_PATHS = 30;

export async function reverseTurn(
  chat: Chat,
  direction: Direction,
  argument: string,
  signal: AbortSignal,
): Promise<void> {
  const { gate } = chat;
  await recoverStore(gate.undo);
  const id = argument.replace('--keep-edits', '').trim().replace(/^#/, '') || undefined;
  const options = {
    cwd: gate.cwd,
    id,
    keepEdits: argument.includes('--keep-edits'),
    yes: gate.mode === 'yes',
    trustSince: performance.timeOrigin,
    signal,
  };
  const names = listPaths(gate.cwd, await reverse(gate.undo, direction, options), NAMED_PATHS);
  const what =
    direction === 'undo'
      ? 'undid the last changes. These are as they were before'
      : 'put back the changes that were undone, in';
  tell(chat.session, `[The user ${what}: ${names}]`);
}

export function showDiff({ gate }: Chat, id: string): void {
  for (const change of id ? [changeById(gate.undo, id)] : allChanges(gate.undo.folder)) {
    if (change.undoneAt && !id) continue;
    say(
      `${changeHeading(change)}\n${indented(detailLines(filesOf(gate.undo, netPaths(change)), gate.cwd, DIFF_LINES, `tiller changes ${change.id}`))}`,
    );
    return;
  }
  say('No changes are recorded for this folder.');
}

/** `!command`: the user's own, through the gate, with its output passed on to the model. */
export async function runOwn(chat: Chat, command: string, signal: AbortSignal): Promise<void> {
  const { gate, invocation, agent } = chat;
  if (!command) throw new UsageError('There is no command after the !.', 'Try: !git status');
  gate.changeSet = undefined;
  const request = { command, revisable: false, watched: true };
  const outcome = await withTerminal(async () => {
    const result = await runReviewed({ ...invocation, signal }, gate, request);
    // Its last line may be open, and the prompt would draw over it.
    if (result.ran) process.stdout.write(`${' '.repeat(process.stdout.columns)}\r\x1b[K`);
    return result;
  });
  if (!outcome.ran) return notice(outcome.message);
  if (outcome.status) notice(`Exit status ${outcome.status}.`);
  tell(
    chat.session,
    `[The user ran: ${gate.secrets.mask(command)}]\n${describeOutcome(gate, command, outcome, resultLimit(agent.model))}`,
  );
}

// `/rewind`: goes back to just before an earlier message, in the conversation, in the files, or in both.
import { tell } from '../../agent/news.ts';
import type { SessionRecord } from '../../session/records.ts';
import { linkedChanges, type RewindPoint, readRecords, rewindPoints, rewindSession } from '../../session/rewind.ts';
import { UsageError } from '../../system/errors.ts';
import { listPaths } from '../../system/paths.ts';
import { count } from '../../system/text.ts';
import { ago } from '../../terminal/files.ts';
import { exactLine } from '../../terminal/safe.ts';
import { notice, say } from '../../terminal/status.ts';
import { allChanges, type Change, changeIds, readChange } from '../../undo/changes.ts';
import { combine } from '../../undo/difference.ts';
import { briefPaths } from '../../undo/outline.ts';
import type { UndoStore } from '../../undo/store.ts';
import { pendingPaths } from '../undo/find.ts';
import type { ChangeTail } from '../undo/joined.ts';
import { recoverStore } from '../undo/recover.ts';
import { undoTogether } from '../undo/reverse.ts';
import { tellOfRestore } from './change-commands.ts';
import type { Chat } from './chat.ts';

const LISTED = 30;
const LABEL_CHARACTERS = 60;
const SCOPES = [
  { label: 'Both the conversation and the files', conversation: true, files: true },
  { label: 'Conversation only', conversation: true, files: false },
  { label: 'Files only', conversation: false, files: true },
];

interface OwnChanges {
  /** Each change that is still stored, oldest first, with its first step after the message. */
  tails: ChangeTail[];
  /** The ids of those made after the message that have been dropped from the store. */
  dropped: number[];
}

function ownChanges({ folder }: UndoStore, records: SessionRecord[], point: RewindPoint): OwnChanges {
  const stored = new Set(changeIds(folder));
  const found: OwnChanges = { tails: [], dropped: [] };
  for (const { id, madeAt, index } of linkedChanges(records)) {
    const change = stored.has(id) ? readChange(folder, id) : undefined;
    const isLater = index > point.index;
    if (change?.at === madeAt) {
      // A message that was typed during a turn falls between two steps of that turn's change.
      const firstStep = isLater ? 0 : change.steps.filter(({ at }) => at <= point.at).length;
      found.tails.push({ change, firstStep });
    } else if (isLater) found.dropped.push(id);
  }
  return found;
}

const isStanding = ({ change, firstStep }: ChangeTail): boolean =>
  !change.undoneAt && change.steps.slice(firstStep).some(({ paths }) => paths.some(({ undoneAt }) => !undoneAt));

/** Says what a rewind of the files can't reach. */
function noteWhatStays({ gate, jobs }: Chat, { tails, dropped }: OwnChanges, point: RewindPoint): void {
  const own = new Set(tails.map(({ change }) => change.id));
  const others: Change[] = [];
  for (const change of allChanges(gate.undo.folder)) {
    if (change.at < point.at) break;
    if (!own.has(change.id) && pendingPaths(change, 'undo', {}).length) others.push(change);
  }
  const list = (ids: number[]): string => ids.map((id) => `#${id}`).join(', ');
  if (others.length)
    notice(`Left, since they are not recorded as this conversation's: ${list(others.map(({ id }) => id))}.`);
  if (dropped.length) notice(`Left, since they have been dropped from the undo store: ${list(dropped)}.`);
  if (gate.noUndo) notice('With --no-undo, changes are not recorded, so they stay.');
  if (jobs.size) notice(`Still running: ${count(jobs.size, 'job')}.`);
}

/** The paths that this conversation has left different from what they were at that message. */
function pathsChangedSince(tails: ChangeTail[], point: RewindPoint): string[] {
  const later = tails.flatMap(({ change, firstStep }) => change.steps.slice(firstStep));
  const earlier = tails.flatMap(({ change, firstStep }) => change.steps.slice(0, firstStep));
  const standing = combine(later.map(({ paths }) => paths.filter(({ undoneAt }) => !undoneAt)));
  const undone = earlier.flatMap(({ paths }) => paths.filter(({ undoneAt = 0 }) => undoneAt > point.at));
  return [...new Set([...standing, ...undone].map(({ path }) => path))];
}

function rewindConversation({ gate, session, agent }: Chat, records: SessionRecord[], point: RewindPoint): void {
  const { tails, dropped } = ownChanges(gate.undo, records, point);
  const paths = briefPaths(gate.undo, pathsChangedSince(tails, point));
  rewindSession(session, records, point);
  agent.measured = undefined;
  agent.instructions.subfolders = [];
  const listed = listPaths(gate.cwd, paths, LISTED);
  say(`The conversation is back to before that message.${paths.length ? ` Still changed: ${exactLine(listed)}.` : ''}`);
  const facts = [
    paths.length && `These were created, changed or deleted in it, and are still so: ${listed}.`,
    (dropped.length || gate.noUndo) && 'Files may have changed in it with no record.',
  ].filter(Boolean);
  if (!facts.length) return;
  const news = `[The user removed a later part of this conversation. ${facts.join(' ')} Read a file before relying on it.]`;
  tell(session, gate.secrets.mask(news));
}

function shortened(text: string): string {
  const start = text.slice(0, LABEL_CHARACTERS).toWellFormed();
  return start === text ? text : `${start}…`;
}

async function chooseScope({ prompt }: Chat, hasFiles: boolean): Promise<(typeof SCOPES)[number] | undefined> {
  const scopes = SCOPES.filter(({ files }) => hasFiles || !files);
  const title = hasFiles ? 'Take back' : 'No file changes to undo since then. Take back';
  const labels = scopes.map(({ label }) => label);
  return scopes[(await prompt.pick(title, labels)) ?? -1];
}

export async function rewind(chat: Chat, argument: string, signal: AbortSignal): Promise<void> {
  if (argument && argument !== '--keep-edits') throw new UsageError('/rewind takes only --keep-edits.');
  const { gate, prompt } = chat;
  const records = readRecords(chat.store, chat.session.name);
  const points = rewindPoints(records);
  if (!points.length) return say('There is no message to go back to.');
  const labels = points.map(({ text, at }) => `${shortened(text)}  (${ago(at)})`);
  const point = points[(await prompt.pick('Go back to before', labels)) ?? -1];
  if (!point) return;

  await recoverStore(gate.undo);
  const own = ownChanges(gate.undo, records, point);
  const standing = own.tails.filter(isStanding);
  const scope = await chooseScope(chat, standing.length > 0);
  if (!scope) return;
  if (scope.files || !standing.length) noteWhatStays(chat, own, point);
  if (scope.files) {
    const options = { cwd: gate.cwd, keepEdits: argument !== '', yes: gate.mode === 'yes', signal };
    const done = await undoTogether(gate.undo, standing, options);
    const what = `took the files back to before their message ${JSON.stringify(point.text.slice(0, 200))}`;
    if (!scope.conversation) tellOfRestore(chat, what, done);
  }
  if (scope.conversation) rewindConversation(chat, records, point);
  chat.agent.seen.clear();
  prompt.restore([point.text]);
}

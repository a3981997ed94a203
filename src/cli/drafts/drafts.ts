import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { ranked } from '../../drafts/rank.ts';
import {
  allDrafts,
  type Draft,
  draftFolder,
  forgetDraft,
  taskFolder,
  tidy,
  withDraftLock,
} from '../../drafts/store.ts';
import { EXIT, NotRunError, UsageError } from '../../system/errors.ts';
import { formatBytes } from '../../system/text.ts';
import { draftTable } from '../../terminal/drafts.ts';
import { ago } from '../../terminal/files.ts';
import { canAsk, confirm } from '../../terminal/host.ts';
import { writeJson } from '../../terminal/json.ts';
import { exactLine, safeText } from '../../terminal/safe.ts';
import { say } from '../../terminal/status.ts';
import { colors } from '../../terminal/style.ts';
import type { Invocation } from '../context.ts';
import { parseSelection } from '../undo/find.ts';
import { type DraftContext, findDraft, noSuchDraft, openDrafts } from './open.ts';
import { reviewAndApply, showDiff } from './review.ts';
import { connectAll, draftEvent, runAndOffer } from './run.ts';

type DraftsInvocation = Invocation<{ pick?: boolean }>;
type Action = (context: DraftContext, words: string[], invocation: DraftsInvocation) => Promise<number | undefined>;

const idOf = (word = ''): number | undefined => (/^#?\d+$/.test(word) ? Number(word.replace('#', '')) : undefined);

function select({ store, invocation }: DraftContext, words: string[]): { draft: Draft; only?: string[] } {
  const { id, step, only } = parseSelection(invocation.cwd, words, invocation.literalWords);
  if (step !== undefined) throw noSuchDraft(words[0] ?? '');
  // `-- $files` with an empty variable must not mean the whole draft.
  if (invocation.literalWords === 0 && !only) throw new UsageError('There is no path after the --.');
  return { draft: findDraft(store, id), only };
}

const bytesIn = (folder: string): number =>
  1024 * (Number.parseInt(spawnSync('du', ['-sk', folder], { encoding: 'utf8' }).stdout, 10) || 0);

const list: Action = async ({ store, invocation }) => {
  const all = allDrafts(store);
  if (!all.length) say('This folder has no drafts.');
  for (const taskId of new Set(all.map((draft) => draft.taskId))) {
    const drafts = ranked(all.filter((draft) => draft.taskId === taskId));
    const sizes = drafts.map(({ id }) => bytesIn(draftFolder(store, id)));
    if (invocation.flags.json) {
      for (const [index, draft] of drafts.entries()) writeJson({ ...draftEvent(draft), bytes: sizes[index] });
      continue;
    }
    const { task, createdAt } = drafts[0] as Draft;
    const about = colors.dim(`(${ago(createdAt)}, base ${formatBytes(bytesIn(taskFolder(store, taskId)))})`);
    process.stdout.write(`${exactLine(task.slice(0, 200))} ${about}\n${draftTable(drafts, sizes.map(formatBytes))}\n`);
  }
};

const diff: Action = async (context, words, { flags }) => {
  const { draft, only } = select(context, words);
  if (!only && !flags.json) say(`${draftTable([draft])}\n${colors.dim(safeText(draft.outcome?.message ?? ''))}`);
  await showDiff(context, draft, only);
};

const apply: Action = async (context, words, { flags }) => {
  const { draft, only } = select(context, words);
  const ask = !flags.yes || !!flags.pick;
  if (ask && (!canAsk() || flags.auto))
    throw new NotRunError(
      'Not applied: it needs approval.',
      flags.pick ? '--pick needs a terminal.' : 'Run it on a terminal, or pass --yes.',
    );
  say(draftTable([draft]));
  if (!(await reviewAndApply(context, draft, { only, ask, pick: flags.pick }))) throw new NotRunError('Not applied.');
};

/** It can't be undone, so the draft that was not named is asked about. */
const drop: Action = async ({ store }, words, { flags, signal }) => {
  const ids = words.map((word) => {
    const id = idOf(word);
    if (id === undefined || !existsSync(draftFolder(store, id))) throw noSuchDraft(word.replace('#', ''));
    return id;
  });
  if (!ids.length) {
    const { id } = findDraft(store, undefined);
    if (!flags.yes && !(canAsk() && (await confirm(`Drop draft #${id} for good?`, signal))))
      throw new NotRunError('Not dropped.', `Name it: tiller drafts drop ${id}`);
    ids.push(id);
  }
  for (const id of ids) await withDraftLock(store, id, () => forgetDraft(store, id));
  say(`Dropped ${ids.map((id) => `#${id}`).join(', ')}.`);
  tidy(store);
};

const resume: Action = async (context, words, invocation) => {
  const id = idOf(words[0]);
  const message = words.slice(id === undefined ? 0 : 1).join(' ');
  if (!message.trim() && !canAsk())
    throw new UsageError('There is no message.', 'Try: tiller drafts continue 7 "add a test too"');
  const found = findDraft(context.store, id);
  const draft = { ...found, model: invocation.flags.model ?? found.model };
  if (message.trim()) return runAndOffer(context, [draft], await connectAll(context, [draft.model]), message);
  (await import('../interactive/loop.ts')).requireTerminal();
  return (await import('./chat.ts')).chatInDraft(context, draft, []);
};

const ACTIONS = new Map(Object.entries({ list, diff, show: diff, apply, drop, continue: resume }));

export default async function drafts(invocation: DraftsInvocation): Promise<number> {
  const [name = 'list', ...words] = invocation.words;
  const action = ACTIONS.get(name);
  if (!action)
    throw new UsageError(`Unknown action "${name}".`, 'The actions are list, diff, apply, continue and drop.');
  const context = await openDrafts(invocation);
  // A draft whose record is damaged can still be dropped.
  if (action !== drop) tidy(context.store);
  return (await action(context, words, invocation)) ?? EXIT.done;
}

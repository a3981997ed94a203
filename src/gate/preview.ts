import { homedir } from 'node:os';
import { review as reviewCommand } from '../review/review.ts';
import type { Review } from '../review/types.ts';
import { offlineProtections } from '../shell/probe.ts';
import { diskProbe } from './disk.ts';
import type { Execution } from './execute.ts';
import { predict } from './predict.ts';
import type { Gate, Preview } from './types.ts';
import { hookDoubt } from './unseen.ts';

/** How many paths inside deleted folders are listed: for a person who will look through them, and otherwise. */
const MOST_LISTED = { all: 200_000, few: 500 };

const leavesFilesOpen = ({ parts }: Review): boolean =>
  parts.some(({ effects }) =>
    effects.some(({ kind, complete }) => !complete && (kind === 'writes' || kind === 'deletes')),
  );

async function observed(
  gate: Gate,
  request: Execution,
  review: Review,
  most: number,
  signal: AbortSignal,
): Promise<Preview> {
  if (!review.parsed || request.each || !leavesFilesOpen(review)) return predict(review, most);
  const { createObserver } = await import('./observer.ts');
  const env = { ...gate.env, ...request.env };
  const observer = createObserver(env, gate.rules, (await offlineProtections(signal)).readOnly);
  const resolved = reviewCommand(request.command, { cwd: gate.cwd, home: homedir(), env, files: diskProbe, observer });
  if (!resolved.parsed) return predict(review, most);
  const found = predict(resolved, most);
  if (!observer.outdated) return found;
  const { named, within, removesUnlisted } = predict(review, 0);
  return {
    ...found,
    doubt: 'the command changes files before it has chosen all of these',
    open: true,
    removesUnlisted: removesUnlisted || found.removesUnlisted,
    named: [...named, ...found.named],
    within: [...within, ...found.within],
  };
}

/** Predicts a command. Where its text does not name the files, its read-only half or the tool's dry run finds them. */
export async function predictCommand(
  gate: Gate,
  request: Execution,
  review: Review,
  listing: keyof typeof MOST_LISTED,
  signal: AbortSignal,
): Promise<Preview> {
  const preview = await observed(gate, request, review, MOST_LISTED[listing], signal);
  const doubt = preview.open ? undefined : hookDoubt(review, gate.env);
  return doubt ? { ...preview, doubt, open: true } : preview;
}

import { EXIT } from '../../system/errors.ts';
import { type Invocation, openSettings, openUndoStore } from '../context.ts';
import { recoverStore } from './recover.ts';
import { type Direction, reverse } from './reverse.ts';

export type ReverseInvocation = Invocation<{ keepEdits?: boolean; dryRun?: boolean }>;

export async function runReverse(invocation: ReverseInvocation, direction: Direction): Promise<number> {
  const { words, flags, cwd, signal } = invocation;
  const store = openUndoStore(cwd, await openSettings(invocation));
  // Someone who runs a killed undo again wants that one finished, not the change before it undone as well.
  if (await recoverStore(store)) return EXIT.done;
  await reverse(store, direction, { ...flags, id: words[0], cwd, signal });
  return EXIT.done;
}

export default (invocation: ReverseInvocation): Promise<number> => runReverse(invocation, 'undo');

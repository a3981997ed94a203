import { EXIT } from '../../system/errors.ts';
import { writeJson } from '../../terminal/json.ts';
import type { Invocation } from '../context.ts';
import { storeFor } from './find.ts';
import { recoverStore } from './recover.ts';
import { type Direction, reverse } from './reverse.ts';

export type ReverseInvocation = Invocation<{ keepEdits?: boolean; dryRun?: boolean }>;

export async function runReverse(invocation: ReverseInvocation, direction: Direction): Promise<number> {
  const { words, flags, cwd, signal } = invocation;
  const store = storeFor(cwd);
  // Someone who runs a killed undo again wants that one finished, not the change before it undone as well.
  if (await recoverStore(store)) return EXIT.done;
  const paths = await reverse(store, direction, { ...flags, id: words[0], cwd, signal });
  if (flags.json) writeJson({ type: direction, paths, dryRun: flags.dryRun });
  return EXIT.done;
}

export default (invocation: ReverseInvocation): Promise<number> => runReverse(invocation, 'undo');

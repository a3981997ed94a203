import { EXIT, UsageError } from '../../system/errors.ts';
import { writeJson } from '../../terminal/json.ts';
import type { Direction } from '../../undo/operations.ts';
import type { Invocation } from '../context.ts';
import { parseSelection, storeFor } from './find.ts';
import { recoverStore } from './recover.ts';
import { reverse } from './reverse.ts';

type ReverseInvocation = Invocation<{ keepEdits?: boolean; dryRun?: boolean; pick?: boolean }>;

async function runReverse(invocation: ReverseInvocation, direction: Direction): Promise<number> {
  const { words, literalWords, flags, cwd, signal } = invocation;
  const selection = parseSelection(cwd, words, literalWords);
  // `-- $files` with an empty variable must not take back the whole change.
  if (literalWords === 0 && !selection.only) throw new UsageError('There is no path after the --.');
  const store = storeFor(cwd);
  // Someone who runs a killed undo again wants that one finished, not the change before it undone as well.
  if (await recoverStore(store)) return EXIT.done;
  const { change, plan, outline } = await reverse(store, direction, { ...flags, ...selection, cwd, signal });
  if (flags.json) {
    const paths = plan.operations.map(({ path }) => path);
    const branches = outline.repositories.flatMap((repository) => repository.branches);
    writeJson({ type: direction, id: change.id, paths, left: plan.left, branches, dryRun: flags.dryRun });
  }
  return EXIT.done;
}

export const redo = (invocation: ReverseInvocation): Promise<number> => runReverse(invocation, 'redo');
export default (invocation: ReverseInvocation): Promise<number> => runReverse(invocation, 'undo');

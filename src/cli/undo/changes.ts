import { openSecrets } from '../../agent/workspace.ts';
import { environmentKeys } from '../../config/settings.ts';
import { EXIT, UsageError } from '../../system/errors.ts';
import { listPaths } from '../../system/paths.ts';
import { formatBytes } from '../../system/text.ts';
import { writeJson } from '../../terminal/json.ts';
import { exactLine } from '../../terminal/safe.ts';
import { say } from '../../terminal/status.ts';
import { allChanges, type Change, netPaths } from '../../undo/changes.ts';
import { dropChange } from '../../undo/expire.ts';
import { filesOf } from '../../undo/outline.ts';
import type { UndoStore } from '../../undo/store.ts';
import type { Invocation } from '../context.ts';
import {
  type ChangeSelection,
  changeById,
  LISTS_CHANGES,
  narrowed,
  parseSelection,
  pathsIn,
  refuseUnknownWord,
  requireChange,
  storeFor,
} from './find.ts';
import { recoverStore } from './recover.ts';
import { describeChange } from './show.ts';

const DETAILED_CHANGES = 5;

/** A change that is named is shown whole. In a list, the latest get the start of their diffs, and older ones a line. */
function detailFor({ id }: ChangeSelection, position: number): { diffLines: number; listed: number } {
  if (id !== undefined) return { diffLines: Number.POSITIVE_INFINITY, listed: Number.POSITIVE_INFINITY };
  return position < DETAILED_CHANGES ? { diffLines: 40, listed: 10 } : { diffLines: 0, listed: 0 };
}

async function drop(store: UndoStore, { words, cwd, flags }: Invocation): Promise<number> {
  const { id, step, only } = parseSelection(cwd, words.slice(1));
  if (id === undefined || step !== undefined || only)
    throw new UsageError('`tiller changes drop` takes the id of one whole change.', LISTS_CHANGES);
  requireChange(store, id);
  const freed = await dropChange(store, id);
  if (flags.json) writeJson({ type: 'drop', id, freed });
  else say(`Dropped change ${id}, which freed ${formatBytes(freed)}. It can no longer be undone or redone.`);
  return EXIT.done;
}

function asJson(store: UndoStore, change: Change, selection: ChangeSelection): object {
  const { id, at, label, undoneAt, uncovered } = change;
  const steps = change.steps.map((step, index) => ({
    id: `${id}.${index + 1}`,
    label: step.label,
    undone: step.paths.every((path) => path.undoneAt ?? undoneAt),
  }));
  const files = filesOf(store, netPaths(narrowed(change, selection)));
  return { id, at: new Date(at), label, undone: !!undoneAt, uncovered, files, steps };
}

export default async function changes(invocation: Invocation): Promise<number> {
  const { words, literalWords = 0, flags, cwd } = invocation;
  const store = storeFor(cwd);
  await recoverStore(store);
  if (words[0] === 'drop' && words.length > literalWords) return drop(store, invocation);
  const selection = parseSelection(cwd, words, literalWords);
  const { id, step, only } = selection;
  const { mask } = openSecrets(cwd, { keys: environmentKeys() });
  let shown = 0;
  for (const change of id === undefined ? allChanges(store.folder) : [changeById(store, id, step)]) {
    if (only && !pathsIn(narrowed(change, selection)).length) continue;
    const options = { ...selection, ...detailFor(selection, shown++), cwd, mask };
    if (flags.json) writeJson(asJson(store, change, selection));
    else process.stdout.write(`${describeChange(store, change, options)}\n`);
  }
  if (shown) return EXIT.done;
  refuseUnknownWord(selection);
  say(`No changes are recorded for ${only ? exactLine(listPaths(cwd, only)) : 'this folder'}.`);
  return EXIT.done;
}

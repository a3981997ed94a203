import { environmentKeys } from '../../config/settings.ts';
import { EXIT } from '../../system/errors.ts';
import { detailLines } from '../../terminal/diff.ts';
import { changeHeading, tally } from '../../terminal/files.ts';
import { writeJson } from '../../terminal/json.ts';
import { indented } from '../../terminal/proposal.ts';
import { say } from '../../terminal/status.ts';
import { colors } from '../../terminal/style.ts';
import { allChanges, netPaths } from '../../undo/changes.ts';
import { type Invocation, openSecrets } from '../context.ts';
import { changeById, filesOf, storeFor } from './find.ts';
import { recoverStore } from './recover.ts';

/** In the list, the latest changes are shown with the start of their diffs, and older ones by a line. */
const DETAILED_CHANGES = 5;
const LINES_EACH = 40;

export default async function changes(invocation: Invocation): Promise<number> {
  const { words, flags, cwd } = invocation;
  const store = storeFor(cwd);
  await recoverStore(store);
  const [id] = words;
  // A file that is not secret may hold a copy of what is.
  const { mask } = openSecrets(cwd, { keys: environmentKeys() });
  let shown = 0;
  for (const change of id ? [changeById(store, id)] : allChanges(store.folder)) {
    const files = filesOf(store, netPaths(change));
    if (flags.json) {
      const { label, at, undoneAt, uncovered } = change;
      writeJson({ id: change.id, at: new Date(at), label, undone: !!undoneAt, uncovered, files });
    } else {
      const details =
        shown < DETAILED_CHANGES
          ? detailLines(files, cwd, id ? Number.POSITIVE_INFINITY : LINES_EACH, `tiller changes ${change.id}`)
          : [];
      process.stdout.write(`${changeHeading(change)}\n${indented([colors.dim(tally(files)), ...details.map(mask)])}\n`);
    }
    shown++;
  }
  if (!shown) say('No changes are recorded for this folder.');
  return EXIT.done;
}

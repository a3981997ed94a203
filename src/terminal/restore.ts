import { count } from '../system/text.ts';
import type { Progress, Stage } from '../undo/progress.ts';
import { clearStatus, showStatusNow } from './status.ts';

const LABELS: Record<Stage, string> = {
  checking: 'Checking for later changes',
  writing: 'Writing the saved files',
  removing: 'Removing files',
  placing: 'Putting files in place',
  tidying: 'Tidying up',
};

/** Shows how far `work` is on the last line, and clears that however it ends. */
export async function withRestoreProgress<T>(work: (progress: Progress) => Promise<T>): Promise<T> {
  try {
    return await work((stage, done, total) =>
      showStatusNow(`${LABELS[stage]}  ${Math.floor((100 * done) / total)}% of ${count(total, 'path')}`),
    );
  } finally {
    clearStatus();
  }
}

import type { ChangeLink } from '../../session/records.ts';
import type { Chat } from './chat.ts';

/**
 * Notes in the session which changes are its own, for `/rewind`. Call the result after anything that may have added to
 * the gate's current change, so that a crash loses no link.
 */
export function changeLinker({ gate, session }: Chat): () => Promise<void> {
  let last: ChangeLink | undefined;
  return async () => {
    const id = gate.changeSet?.id;
    if (id === last?.id) return;
    const { changeIds, readChange } = await import('../../undo/changes.ts');
    const stored = changeIds(gate.undo.folder);
    if (last && !id) session.linkChange({ ...last, cancelled: true });
    last = id && stored.includes(id) ? { id, madeAt: readChange(gate.undo.folder, id).at } : undefined;
    if (last) session.linkChange(last);
  };
}

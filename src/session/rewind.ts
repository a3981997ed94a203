// The messages that a conversation can go back to, and the changes to files that it has made.
import { readEdge } from '../system/files.ts';
import { type ChangeLink, messagesOf, parseRecords, type SessionRecord, wordsOf } from './records.ts';
import type { Session } from './session.ts';
import { type SessionStore, sessionPath } from './store.ts';

/** A message of the user's. */
export interface RewindPoint {
  /** Its place among the file's records. */
  index: number;
  at: number;
  /** What the user typed. */
  text: string;
}

export function readRecords(store: SessionStore, name: string): SessionRecord[] {
  const path = sessionPath(store, name);
  return parseRecords(path, readEdge(path, 'end', Number.POSITIVE_INFINITY));
}

/** Older sessions don't mark Tiller's own notes, but each is followed by a reply that no model wrote. */
const isStockReply = (record?: SessionRecord): boolean =>
  record?.type === 'message' && record.role === 'assistant' && record.model === '';

/** Latest first. Compacted messages are among them, and those that a rewind took back are not. */
export function rewindPoints(records: SessionRecord[]): RewindPoint[] {
  const points: RewindPoint[] = [];
  for (let index = records.length - 1; index >= 0; index--) {
    const record = records[index];
    if (record?.type === 'rewind') index = Math.min(index, record.to);
    if (record?.type !== 'message' || record.role !== 'user') continue;
    if (record.fromTiller || isStockReply(records[index + 1])) continue;
    points.push({ index, at: Date.parse(record.at), text: record.typed ?? wordsOf(record.content) });
  }
  return points;
}

/** Each change that the conversation made, oldest first, with the place of its record. */
export function linkedChanges(records: SessionRecord[]): (ChangeLink & { index: number })[] {
  const links = new Map<string, ChangeLink & { index: number }>();
  for (const [index, record] of records.entries()) {
    if (record.type !== 'change') continue;
    const { id, madeAt, cancelled } = record;
    if (cancelled) links.delete(`${id} ${madeAt}`);
    else links.set(`${id} ${madeAt}`, { id, madeAt, index });
  }
  return [...links.values()];
}

/** Makes the history what it was just before that message, even if it has been compacted since. */
export function rewindSession(session: Session, records: SessionRecord[], { index }: RewindPoint): void {
  session.rewind(index, messagesOf(records.slice(0, index)));
}

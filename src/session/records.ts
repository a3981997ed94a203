import type { Message, Usage } from '../model/types.ts';
import { TillerError } from '../system/errors.ts';

export const VERSION = 1;
export const TITLE_CHARACTERS = 80;

const ATTACHMENT_END = '</attached>';

/** Names a change in the undo store. An id is used again once its change is dropped, so the time is part of the name. */
export interface ChangeLink {
  id: number;
  madeAt: number;
  /** Its later steps took back the earlier ones, so the store no longer has it. */
  cancelled?: boolean;
}

/** A message without the attachments that it begins with. */
export function wordsOf(content: string): string {
  const end = content.lastIndexOf(ATTACHMENT_END);
  return end < 0 ? content : content.slice(end + ATTACHMENT_END.length).trim();
}

/** One line of a session file. */
export type SessionRecord =
  | { type: 'session'; version: number; title?: string; folder: string; at: string }
  | ({ type: 'message'; at: string } & Message)
  | { type: 'compaction'; at: string; messages: Message[]; usage: Usage }
  | { type: 'rewind'; at: string; to: number; messages: Message[] }
  | ({ type: 'change'; at: string } & ChangeLink);

/** Parses the lines of a session file, or of its start or end. */
export function parseRecords(path: string, bytes: Buffer): SessionRecord[] {
  const records: SessionRecord[] = [];
  for (let start = 0; start < bytes.length; ) {
    const newline = bytes.indexOf(10, start);
    const end = newline < 0 ? bytes.length : newline;
    try {
      const record = JSON.parse(bytes.toString('utf8', start, end));
      if (typeof record.type === 'string') records.push(record);
    } catch {
      // The line was cut, by a crash or by reading only part of the file.
    }
    start = end + 1;
  }
  if (records.some((record) => record.type === 'session' && record.version > VERSION)) {
    throw new TillerError(`${path} was written by a later version of Tiller.`, 'Upgrade Tiller, or use --new.');
  }
  return records;
}

/** What the model is sent: the latest compaction or rewind, and all that follows it. */
export function messagesOf(records: SessionRecord[]): Message[] {
  const start = Math.max(
    0,
    records.findLastIndex((record) => 'messages' in record),
  );
  return records.slice(start).flatMap((record) => {
    if (record.type !== 'message') return 'messages' in record ? record.messages : [];
    const { type: _type, at: _at, ...message } = record;
    return [message];
  });
}

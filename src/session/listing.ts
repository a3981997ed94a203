import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Message } from '../model/types.ts';
import { UsageError } from '../system/errors.ts';
import { namesIn, readEdge } from '../system/files.ts';
import { parseRecords, TITLE_CHARACTERS } from './records.ts';
import { EXTENSION, type SessionStore, sessionPath } from './store.ts';

export interface SessionInfo {
  name: string;
  /** The start of its first message. */
  title: string;
  updated: number;
}

const HEAD_BYTES = 2048;

/** The first message may be far longer than what was read of it, so its start is picked out rather than parsed. */
function titleIn(head: string): string {
  const start = /(?:"title"|"role":"user","content"):"((?:[^"\\]|\\[^u]|\\u.{4}){0,300})/.exec(head)?.[1] ?? '';
  const text: string = JSON.parse(`"${start.replace(/\n.*/s, '')}"`);
  return text.replace(/\s+/g, ' ').trim().slice(0, TITLE_CHARACTERS).toWellFormed();
}

/** Names and times alone, latest first. */
export function sessionNames(store: SessionStore): Omit<SessionInfo, 'title'>[] {
  const files = namesIn(store.folder).filter((file) => file.endsWith(EXTENSION));
  const found = files.flatMap((file) => {
    const stats = statSync(`${store.folder}/${file}`, { throwIfNoEntry: false });
    return stats ? { name: file.slice(0, -EXTENSION.length), updated: stats.mtimeMs } : [];
  });
  return found.sort((a, b) => b.updated - a.updated);
}

export function listSessions(store: SessionStore): SessionInfo[] {
  const head = (name: string): string => readEdge(join(store.folder, name + EXTENSION), 'start', HEAD_BYTES).toString();
  return sessionNames(store).map((session) => ({ ...session, title: titleIn(head(session.name)) }));
}

/** Every message that the session ever had, those that were later compacted or rewound included. */
export function fullHistory(store: SessionStore, name: string): Message[] {
  const path = sessionPath(store, name);
  const records = parseRecords(path, readEdge(path, 'end', Number.POSITIVE_INFINITY));
  if (!records.length) throw new UsageError(`This folder has no session "${name}".`, '`tiller sessions` lists them.');
  return records.filter((record) => record.type === 'message');
}

function plainText(message: Message): string {
  if (message.role !== 'assistant') return message.content;
  return message.parts
    .map((part) => (part.type === 'tool_call' ? part.args : part.type === 'text' ? part.text : ''))
    .join('\n');
}

/** The sessions that hold the words, in any letter case, each with the first place. */
export function searchSessions(store: SessionStore, words: string): (SessionInfo & { match: string })[] {
  const wanted = words.toLowerCase();
  const asStored = JSON.stringify(wanted).slice(1, -1);
  return listSessions(store).flatMap((session) => {
    const raw = readEdge(sessionPath(store, session.name), 'end', Number.POSITIVE_INFINITY).toString();
    const texts = raw.toLowerCase().includes(asStored) ? fullHistory(store, session.name).map(plainText) : [];
    const text = texts.find((candidate) => candidate.toLowerCase().includes(wanted));
    if (text === undefined) return [];
    const at = text.toLowerCase().indexOf(wanted);
    return {
      ...session,
      match: text
        .slice(Math.max(0, at - 30), at + wanted.length + 50)
        .replace(/\s+/g, ' ')
        .toWellFormed(),
    };
  });
}

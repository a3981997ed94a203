import { closeSync, existsSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { addUsage, type Message, type Usage } from '../model/types.ts';
import { TillerError, UsageError } from '../system/errors.ts';
import { readEdge, writeAtomic } from '../system/files.ts';
import { type Release, tryLock } from '../system/lock.ts';
import {
  type ChangeLink,
  messagesOf,
  parseRecords,
  type SessionRecord,
  TITLE_CHARACTERS,
  VERSION,
  wordsOf,
} from './records.ts';
import { freshName, type SessionStore, sessionPath } from './store.ts';

/** A conversation that this process alone may add to. */
export interface Session {
  name: string;
  /** What the model is sent. */
  messages: Message[];
  /** The usage of every request that was loaded or added, compacted or not. */
  spent: Usage;
  /** Writes the message to disk, then adds it to `messages`. */
  add(message: Message): void;
  /** Puts a compacted history in place of `messages`. The file keeps the old one too. */
  replace(messages: Message[], usage: Usage): void;
  /** Puts the history from before record `to` in place of `messages`. The file keeps what came after. */
  rewind(to: number, messages: Message[]): void;
  /** Notes that this conversation made a change to the files. */
  linkChange(link: ChangeLink): void;
  close(): void;
}

export interface OpenOptions {
  /** Start it empty, and keep what it held under another name. */
  restart?: boolean;
  /** Load only about this many bytes from the end. */
  tailBytes?: number;
  /** Told if the session is in use, and a copy is opened in its place. */
  notice?(message: string): void;
}

const HEADER_BYTES = 8192;
const lockOf = (path: string): string => `${path}.lock`;

function load(path: string, tailBytes = Number.POSITIVE_INFINITY): { records: SessionRecord[]; torn: boolean } {
  const bytes = readEdge(path, 'end', tailBytes);
  if (bytes.length === tailBytes) parseRecords(path, readEdge(path, 'start', HEADER_BYTES));
  return { records: parseRecords(path, bytes), torn: bytes.length > 0 && bytes.at(-1) !== 10 };
}

/** The user's words after the attachments of the first message. Undefined if it has none: its start is then the title. */
function titleOf(first: Message): string | undefined {
  if (first.role !== 'user') return undefined;
  const words = wordsOf(first.content);
  return (words !== first.content && words.slice(0, TITLE_CHARACTERS)) || undefined;
}

function attach(store: SessionStore, name: string, release: Release, tailBytes?: number): Session {
  const path = sessionPath(store, name);
  const { records, torn } = load(path, tailBytes);
  let descriptor: number | undefined;
  let lineOpen = torn;
  let hasHeader = records.length > 0;

  function count(record: SessionRecord): void {
    if ('usage' in record) addUsage(session.spent, record.usage);
  }
  function write(record: SessionRecord): void {
    descriptor ??= openSync(path, 'a', 0o600);
    const line = `${lineOpen ? '\n' : ''}${JSON.stringify(record)}\n`;
    lineOpen = true;
    writeFileSync(descriptor, line);
    lineOpen = false;
    count(record);
  }
  const session: Session = {
    name,
    messages: messagesOf(records),
    spent: { input: 0, output: 0 },
    add(message) {
      const at = new Date().toISOString();
      if (!hasHeader) write({ type: 'session', version: VERSION, title: titleOf(message), folder: store.cwd, at });
      hasHeader = true;
      write({ type: 'message', at, ...message });
      session.messages.push(message);
    },
    replace(messages, usage) {
      write({ type: 'compaction', at: new Date().toISOString(), messages, usage });
      session.messages = messages;
    },
    rewind(to, messages) {
      write({ type: 'rewind', at: new Date().toISOString(), to, messages });
      session.messages = messages;
    },
    linkChange: (link) => write({ type: 'change', at: new Date().toISOString(), ...link }),
    close() {
      if (descriptor !== undefined) closeSync(descriptor);
      descriptor = undefined;
      release();
    },
  };
  records.forEach(count);
  return session;
}

export function copySession(store: SessionStore, from: string, to: string): void {
  if (existsSync(sessionPath(store, to))) throw new UsageError(`There is already a session "${to}".`);
  const bytes = readEdge(sessionPath(store, from), 'end', Number.POSITIVE_INFINITY);
  if (bytes.length) writeAtomic(sessionPath(store, to), bytes);
}

/** Opens a session. If another process holds it, the result is a copy under a new name. */
export function openSession(store: SessionStore, name: string, options: OpenOptions = {}): Session {
  const path = sessionPath(store, name);
  const release = tryLock(lockOf(path));
  if (!release) {
    const fork = freshName(store, name);
    if (!options.restart) copySession(store, name, fork);
    options.notice?.(`Another Tiller is using the session "${name}": this is a fork, "${fork}".`);
    return openSession(store, fork, { tailBytes: options.tailBytes });
  }
  if (options.restart && existsSync(path)) renameSync(path, sessionPath(store, freshName(store, name)));
  return attach(store, name, release, options.tailBytes);
}

/** Returns whether there was such a session. */
export function removeSession(store: SessionStore, name: string): boolean {
  const path = sessionPath(store, name);
  if (!existsSync(path)) return false;
  const release = tryLock(lockOf(path));
  if (!release) throw new TillerError(`Another Tiller is using the session "${name}".`, 'Try again when it has ended.');
  rmSync(path, { force: true });
  release();
  return true;
}

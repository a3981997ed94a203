import { writeFileSync } from 'node:fs';
import { extname } from 'node:path';
import type { Message } from '../model/types.ts';
import type { ExportFormat } from '../session/export.ts';
import { fullHistory, listSessions, type SessionInfo, searchSessions, sessionNames } from '../session/listing.ts';
import { copySession, removeSession } from '../session/session.ts';
import { freshName, type SessionStore, sessionStore } from '../session/store.ts';
import { EXIT, errorCode, UsageError } from '../system/errors.ts';
import { resolvePath } from '../system/paths.ts';
import { ago } from '../terminal/files.ts';
import { writeJson } from '../terminal/json.ts';
import { exactLine, safeText } from '../terminal/safe.ts';
import { say } from '../terminal/status.ts';
import { colors } from '../terminal/style.ts';
import { type Invocation, openSettings } from './context.ts';

type Flags = Invocation<{ format?: ExportFormat; output?: string }>['flags'];

async function render(name: string, messages: Message[], format: ExportFormat): Promise<string> {
  return (await import('../session/export.ts')).exportSession(name, messages, format);
}

/** With no format given, the file's ending decides. */
export async function writeExport(
  cwd: string,
  file: string,
  name: string,
  messages: Message[],
  format?: ExportFormat,
): Promise<void> {
  const byEnding = ({ '.html': 'html', '.json': 'json' } as const)[extname(file).toLowerCase()] ?? 'md';
  try {
    writeFileSync(resolvePath(cwd, file), await render(name, messages, format ?? byEnding), { flag: 'wx' });
  } catch (error) {
    throw errorCode(error) === 'EEXIST' ? new UsageError(`${file} is already there.`, 'Choose another name.') : error;
  }
  say(`Wrote ${exactLine(file)}.`);
}

function printList(sessions: (SessionInfo & { match?: string })[], json: boolean | undefined): void {
  const width = sessions.reduce((most, { name }) => Math.max(most, name.length), 0);
  const line = ({ name, updated, title, match }: (typeof sessions)[number]): string =>
    `${name.padEnd(width)}  ${colors.dim(ago(updated).padEnd(12))}  ${exactLine(match ?? title)}\n`;
  if (json) for (const session of sessions) writeJson({ ...session, updated: new Date(session.updated) });
  else if (sessions.length) process.stdout.write(sessions.map(line).join(''));
  else say('No sessions found in this folder.');
}

function nameOrLatest(store: SessionStore, words: string[], flags: Flags): string {
  const name = words[0] ?? flags.session ?? sessionNames(store)[0]?.name;
  if (!name) throw new UsageError('This folder has no sessions yet.');
  return name;
}

async function print(store: SessionStore, words: string[], flags: Flags): Promise<void> {
  const name = nameOrLatest(store, words, flags);
  const messages = fullHistory(store, name);
  if (flags.output) await writeExport(store.cwd, flags.output, name, messages, flags.format);
  else {
    const format = flags.format ?? (flags.json ? 'json' : 'md');
    const text = await render(name, messages, format);
    process.stdout.write(format === 'json' && !process.stdout.isTTY ? text : safeText(text));
  }
}

const ACTIONS: Record<string, (store: SessionStore, words: string[], flags: Flags) => void | Promise<void>> = {
  list: (store, _, { json }) => printList(listSessions(store), json),
  show: print,
  export: print,
  search(store, words, { json }) {
    if (!words.length) throw new UsageError('Say what to search for.', 'Try: tiller sessions search docker');
    printList(searchSessions(store, words.join(' ')), json);
  },
  fork(store, words, flags) {
    const name = nameOrLatest(store, words, flags);
    const copy = words[1] ?? freshName(store, name);
    fullHistory(store, name);
    copySession(store, name, copy);
    process.stdout.write(`${copy}\n`);
  },
  rm(store, words) {
    if (!words.length) throw new UsageError('Name the sessions to remove.', '`tiller sessions` lists them.');
    for (const name of words) {
      if (!removeSession(store, name)) throw new UsageError(`This folder has no session "${name}".`);
      say(`Removed "${name}".`);
    }
  },
};

export default async function sessions(invocation: Invocation<Flags>): Promise<number> {
  const [name = 'list', ...words] = invocation.words;
  const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
  if (!action) throw new UsageError(`Unknown action "${name}".`, `The actions are ${Object.keys(ACTIONS).join(', ')}.`);
  const { global } = await openSettings(invocation);
  await action(sessionStore(global.sessions_dir, invocation.cwd), words, invocation.flags);
  return EXIT.done;
}

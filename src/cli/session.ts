import { existsSync } from 'node:fs';
import type { Settings } from '../config/settings.ts';
import { latestTurns } from '../model/history.ts';
import type { Model } from '../model/types.ts';
import { type OpenOptions, openSession, type Session } from '../session/session.ts';
import {
  DEFAULT_SESSION,
  freshName,
  type SessionStore,
  sessionOfMissingFolder,
  sessionStore,
} from '../session/store.ts';
import { notice } from '../terminal/status.ts';
import type { Invocation } from './context.ts';

/** How much of the default session is sent. Each token slows a small model down. */
const RECENT_TOKENS = { capable: 8000, small: 1000 };
const RECENT_BYTES = 512 * 1024;

export function openNamed(store: SessionStore, name: string, options?: OpenOptions): Session {
  const lost = existsSync(store.folder) || name === DEFAULT_SESSION ? undefined : sessionOfMissingFolder(store, name);
  if (lost) notice(`This folder has no session "${name}", but ${lost.folder}, which is gone, had one: ${lost.path}`);
  return openSession(store, name, { ...options, notice });
}

/** The session of a one-turn command. With `oneOff`, it is a fresh one that leaves the default as it is. */
export function joinSession({ cwd, flags }: Invocation, settings: Settings, model: Model, oneOff: boolean): Session {
  const store = sessionStore(settings.global.sessions_dir, cwd);
  const name = flags.session ?? (oneOff ? freshName(store, 'once') : DEFAULT_SESSION);
  const recentOnly = name === DEFAULT_SESSION;
  const session = openNamed(store, name, { restart: flags.new, tailBytes: recentOnly ? RECENT_BYTES : undefined });
  if (recentOnly) {
    const room = Math.min(
      RECENT_TOKENS[model.small ? 'small' : 'capable'],
      (model.contextTokens ?? Number.POSITIVE_INFINITY) / 2,
    );
    session.messages = latestTurns(session.messages, room);
  }
  return session;
}

import type { Command } from 'commander';
import { connectModel, createGate, openUndoStore, settingsNotices, workspaceSettings } from '../agent/workspace.ts';
import type { Settings } from '../config/settings.ts';
import type { Claim } from '../config/trust.ts';
import { maskKeys } from '../gate/secrets.ts';
import type { Approver, Gate, Mode } from '../gate/types.ts';
import type { Model } from '../model/types.ts';
import { setLogSink } from '../system/log.ts';
import { displayPath } from '../system/paths.ts';
import { canAsk, confirm, terminalHost } from '../terminal/host.ts';
import { exactLine, safeText } from '../terminal/safe.ts';
import { notice, say } from '../terminal/status.ts';
import { hasUnfinishedRestore } from '../undo/store.ts';

export interface CommonFlags {
  model?: string;
  session?: string;
  new?: boolean;
  ask?: boolean;
  auto?: boolean;
  plan?: boolean;
  yes?: boolean;
  json?: boolean;
  config?: string;
  proxy?: string;
  thinking?: string;
  contained?: boolean;
  trust?: boolean;
  /** False with `--no-undo`. */
  undo?: boolean;
}

export interface Invocation<Flags = object> {
  words: string[];
  /** How many of the words came after `--`, if there was one. */
  literalWords?: number;
  flags: CommonFlags & Flags;
  cwd: string;
  program: Command;
  /** Aborted by Ctrl+C, by a signal to end, or when no one reads stdout any more. */
  signal: AbortSignal;
}

/** Each command's module exports one of these. It returns the exit status. */
export type Handler = (invocation: Invocation<never>) => Promise<number>;

/** Makes a command's action, which loads its module only when it is called. */
export type Run = (load: () => Promise<{ default: Handler }>) => () => Promise<void>;

export const withoutPassword = (text: string): string => text.replace(/(:\/\/[^/:@]*:)[^/]*@/, '$1…@');

export function claimLines(cwd: string, claims: Claim[]): string {
  const line = ({ origin, name, value }: Claim): string =>
    `${displayPath(cwd, origin)}: ${name} = ${withoutPassword(value)}`;
  return claims.map((claim) => `  ${exactLine(line(claim))}`).join('\n');
}

function startLog({ global, keys }: Settings): void {
  const topics = global.log_level === 'debug' ? ['*'] : (process.env.DEBUG ?? '').split(/[\s,]+/);
  const wanted = (topic: string): boolean => ['*', 'tiller:*', `tiller:${topic}`].some((name) => topics.includes(name));
  if (!topics.some((name) => name === '*' || name.startsWith('tiller:'))) return;
  setLogSink((topic, message) => {
    if (wanted(topic)) say(`${new Date().toISOString()} tiller:${topic} ${safeText(maskKeys(message, keys.values))}`);
  });
}

/** The settings, with no notice of what was ignored. */
export function readSettings(
  { cwd, flags }: Invocation,
  askTrust?: (claims: Claim[]) => Promise<boolean>,
): Promise<Settings> {
  const { model, proxy, thinking, config, trust } = flags;
  return workspaceSettings({ cwd, flags: { model, proxy, thinking }, config, trust, askTrust });
}

/** The settings, after asking for the trust that the folder's own files need, or saying what was ignored. */
export async function openSettings(invocation: Invocation): Promise<Settings> {
  const { cwd, signal } = invocation;
  const askTrust = (claims: Claim[]): Promise<boolean> => {
    say(`This folder's own files ask for settings that decide where your data goes, or what runs:`);
    say(claimLines(cwd, claims));
    return confirm('Trust them?', signal);
  };
  const settings = await readSettings(invocation, canAsk() ? askTrust : undefined);
  settingsNotices(cwd, settings).forEach(notice);
  startLog(settings);
  const store = openUndoStore(cwd, settings);
  if (hasUnfinishedRestore(store)) await (await import('./undo/recover.ts')).recoverStore(store);
  return settings;
}

/** The model of the settings, unless another is named. */
export function connect(
  { flags, signal }: Pick<Invocation, 'flags' | 'signal'>,
  settings: Settings,
  model?: string,
  { lazy = false } = {},
): Promise<Model> {
  return connectModel(settings, terminalHost(flags.yes ?? false, signal), signal, { model, lazy });
}

export const modeOfFlags = (flags: CommonFlags): Mode | undefined =>
  (['plan', 'yes', 'auto', 'contained', 'ask'] as const).find((flag) => flags[flag]);

export function openGate(
  { cwd, flags }: Invocation,
  settings: Settings,
  approver: Approver,
  mode = modeOfFlags(flags) ?? 'ask',
): Gate {
  return createGate(settings, { cwd, mode, approver, noUndo: flags.undo === false, jobControl: true });
}

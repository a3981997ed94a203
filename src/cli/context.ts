import type { Command } from 'commander';
import { choosing, resolveEndpoint } from '../config/endpoint.ts';
import { loadSettings, type Settings } from '../config/settings.ts';
import type { Claim } from '../config/trust.ts';
import { createSecrets, maskKeys, type Secrets } from '../gate/secrets.ts';
import type { Approver, Gate } from '../gate/types.ts';
import { openModel } from '../model/open.ts';
import type { Model } from '../model/types.ts';
import { commandEnvironment } from '../shell/environment.ts';
import { stateFolder } from '../system/folders.ts';
import { setLogSink } from '../system/log.ts';
import { displayPath, isInside } from '../system/paths.ts';
import { canAsk, confirm, terminalHost } from '../terminal/host.ts';
import { exactLine, safeText } from '../terminal/safe.ts';
import { notice, say } from '../terminal/status.ts';
import { hasDescriptions } from '../translate/descriptions/folders.ts';
import { hasUnfinishedRestore, type UndoStore, undoStore } from '../undo/store.ts';

export interface CommonFlags {
  model?: string;
  session?: string;
  new?: boolean;
  auto?: boolean;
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

/** The settings, without a word about trust. */
export async function readSettings(
  { cwd, flags }: Invocation,
  askTrust?: (claims: Claim[]) => Promise<boolean>,
): Promise<Settings> {
  const { model, proxy, thinking, config, trust } = flags;
  const described = hasDescriptions(cwd) ? await import('../translate/descriptions/store.ts') : undefined;
  const claims = await described?.loweringClaims(cwd);
  const settings = await loadSettings({ cwd, flags: { model, proxy, thinking }, config, trust, claims, askTrust });
  await described?.applyDangerLevels(cwd, settings.rules, settings.trusted);
  return settings;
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
  if (settings.claims.length && !settings.trusted) {
    const ignored = new Set(settings.claims.map(({ origin, name }) => `${name} in ${displayPath(cwd, origin)}`));
    notice(`Ignored until you run \`tiller trust\`: ${[...ignored].join(', ')}.`);
  }
  settings.notices.forEach(notice);
  startLog(settings);
  const store = openUndoStore(cwd, settings);
  if (hasUnfinishedRestore(store)) await (await import('./undo/recover.ts')).recoverStore(store);
  return settings;
}

/** The model of the settings, unless another is named. */
export function connect(
  { flags, signal }: Pick<Invocation, 'flags' | 'signal'>,
  { layers }: Settings,
  model?: string,
  { lazy = false } = {},
): Promise<Model> {
  const endpoint = resolveEndpoint(model ? choosing(layers, model) : layers);
  return openModel(endpoint, terminalHost(flags.yes ?? false, signal), signal, lazy);
}

export function openUndoStore(
  cwd: string,
  { global }: { global: Pick<Settings['global'], `undo_${'max_files' | 'max_mb' | 'store_mb' | 'days'}`> },
): UndoStore {
  const { undo_max_files: files, undo_max_mb: megabytes, undo_store_mb: storeMegabytes, undo_days: days } = global;
  return undoStore(cwd, { files, bytes: megabytes * 1e6, storeBytes: storeMegabytes * 1e6, days });
}

export function openSecrets(cwd: string, { keys }: Pick<Settings, 'keys'>): Secrets {
  return createSecrets(cwd, keys.values, (path) => isInside(stateFolder(), path));
}

export function openGate({ cwd, flags }: Invocation, settings: Settings, approver: Approver): Gate {
  return {
    cwd,
    mode: flags.yes ? 'yes' : flags.auto ? 'auto' : flags.contained ? 'contained' : 'ask',
    undo: openUndoStore(cwd, settings),
    noUndo: flags.undo === false,
    env: commandEnvironment(settings.keys),
    rules: settings.rules,
    secrets: openSecrets(cwd, settings),
    approver,
    saveRules: async (rules) => (await import('../config/save.ts')).saveAllowRules(settings, rules),
  };
}

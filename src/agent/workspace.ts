// From a folder to its settings, its gate and its model: the same steps for the command and for the library.
import { resolveEndpoint, withModel } from '../config/endpoint.ts';
import { loadSettings, type Settings, type SettingsRequest } from '../config/settings.ts';
import { createSecrets, type Secrets } from '../gate/secrets.ts';
import type { Gate } from '../gate/types.ts';
import { openModel } from '../model/open.ts';
import type { Model } from '../model/types.ts';
import { commandEnvironment } from '../shell/environment.ts';
import { stateFolder } from '../system/folders.ts';
import type { Host } from '../system/host.ts';
import { displayPath, isInside } from '../system/paths.ts';
import { hasDescriptions } from '../translate/descriptions/folders.ts';
import { type UndoStore, undoStore } from '../undo/store.ts';

/** The settings, with the danger levels that the descriptions of the user's own programs set. */
export async function workspaceSettings(request: SettingsRequest): Promise<Settings> {
  const { cwd } = request;
  const described = hasDescriptions(cwd) ? await import('../translate/descriptions/store.ts') : undefined;
  const settings = await loadSettings({ ...request, claims: await described?.loweringClaims(cwd) });
  await described?.applyDangerLevels(cwd, settings.rules, settings.trusted);
  settings.notices.push(...((await described?.descriptionFaults(cwd)) ?? []));
  return settings;
}

/** What the user should be told was ignored. */
export function settingsNotices(cwd: string, { claims, trusted, notices }: Settings): string[] {
  if (trusted || !claims.length) return notices;
  const ignored = new Set(claims.map(({ origin, name }) => `${name} in ${displayPath(cwd, origin)}`));
  return [`Ignored until you run \`tiller trust\`: ${[...ignored].join(', ')}.`, ...notices];
}

/** The model of the settings, unless another is named. */
export function connectModel(
  { layers }: Settings,
  host: Host,
  signal: AbortSignal,
  { model, lazy }: { model?: string; lazy?: boolean } = {},
): Promise<Model> {
  return openModel(resolveEndpoint(model ? withModel(layers, model) : layers), host, signal, lazy);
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

export function createGate(
  settings: Settings,
  options: Pick<Gate, 'cwd' | 'mode' | 'approver' | 'noUndo' | 'jobControl'>,
): Gate {
  return {
    ...options,
    undo: openUndoStore(options.cwd, settings),
    env: commandEnvironment(settings.keys),
    rules: settings.rules,
    secrets: openSecrets(options.cwd, settings),
    sandbox: settings.sandbox,
    saveSetting: async (...args) => (await import('../config/save.ts')).addToSetting(settings, ...args),
  };
}

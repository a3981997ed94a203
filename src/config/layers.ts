import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { UsageError } from '../system/errors.ts';
import { readIfPresent } from '../system/files.ts';
import { resolvePath } from '../system/paths.ts';
import { holdsCredentials, isHttpAddress } from './address.ts';
import type { ParsedFile } from './file.ts';
import { TILLER_KEY } from './providers.ts';
import type { Global, SettingsFile } from './schema.ts';

export type Variables = Record<string, string | undefined>;

/** One source of settings. */
export interface Layer {
  /** A file's path, `environment` or `flags`. */
  origin: string;
  global: Global;
  rules?: SettingsFile['rules'];
  sandbox?: SettingsFile['sandbox'];
  hooks?: SettingsFile['hooks'];
  providers?: SettingsFile['providers'];
  tools?: SettingsFile['tools'];
  /** The whole file, for a pipeline, which validates its own sections. */
  file?: ParsedFile;
  variables?: Variables;
  /** Its `TILLER_` variables that are no setting. */
  unknown?: string[];
  /** What the user should be told of it. */
  notices?: string[];
  /** Set on a folder's own files until the user trusts them. */
  untrusted?: boolean;
}

export const MAX_SETTINGS_BYTES = 5_000_000;

const PREFIX = 'TILLER_';
/** Tiller's variables that are not settings. */
export const OTHER_VARIABLES = [TILLER_KEY, 'TILLER_STORE', 'TILLER_ITEM', 'TILLER_JOBS_PORT'];
const NUMBERS = /^(temperature|max_|context_|undo_|retries$)|_timeout$/;
const SWITCHES = /^(shell_history|fail_fast)$/;

export const variableFor = (setting: string): string => PREFIX + setting.toUpperCase();

export async function fileLayer(path: string): Promise<Layer | undefined> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (stats.size > MAX_SETTINGS_BYTES) throw new UsageError(`${path} is larger than 5 MB, the limit for settings.`);
  if (stats.isDirectory()) throw new UsageError(`${path} is not a file.`);
  const text = readIfPresent(path) ?? '';
  const file = (await import('./file.ts')).parseSettings(path, text);
  const { settings } = file;
  const global = { ...settings.global };
  if (global.sessions_dir) global.sessions_dir = resolvePath(dirname(path), global.sessions_dir);
  const tools = settings.tools && (await import('./tools.ts')).toolEntries(file);
  return {
    origin: path,
    global,
    rules: settings.rules,
    sandbox: settings.sandbox,
    hooks: settings.hooks,
    providers: settings.providers,
    tools,
    file,
  };
}

/** The two most common settings are checked here, so that start-up need not load the schema. */
function isPlainlyValid([name, value]: [string, string]): boolean {
  return name === 'model' || (name === 'base_url' && isHttpAddress(value) && !holdsCredentials(value));
}

function fromText(name: string, value: string): unknown {
  if (SWITCHES.test(name) && /^(true|yes|on|1|false|no|off|0)$/i.test(value)) return /^(true|yes|on|1)$/i.test(value);
  return NUMBERS.test(name) && value !== 'full' ? Number(value) : value;
}

/** Validates settings that arrive as text. `label` says how the user wrote a setting's name. */
export async function textLayer(origin: string, values: Variables, label: (setting: string) => string): Promise<Layer> {
  const given = Object.entries(values).flatMap(([name, value]): [string, string][] =>
    value?.trim() ? [[name, value.trim()]] : [],
  );
  if (given.every(isPlainlyValid)) return { origin, global: Object.fromEntries(given) };
  const { globalSchema } = await import('./schema.ts');
  const isSetting = (name: string): boolean => Object.hasOwn(globalSchema.shape, name);
  const typed = given.filter(([name]) => isSetting(name)).map(([name, value]) => [name, fromText(name, value)]);
  const unknown = given.flatMap(([name]) => (isSetting(name) ? [] : variableFor(name)));
  const result = globalSchema.safeParse(Object.fromEntries(typed));
  if (result.success) return { origin, global: result.data, unknown };
  const [issue] = result.error.issues;
  throw new UsageError(`${label(String(issue?.path[0]))} ${issue?.message}.`);
}

export async function variablesLayer(origin: string, variables: Variables): Promise<Layer> {
  const names = Object.keys(variables).filter((name) => name.startsWith(PREFIX) && !OTHER_VARIABLES.includes(name));
  const values = Object.fromEntries(names.map((name) => [name.slice(PREFIX.length).toLowerCase(), variables[name]]));
  return { ...(await textLayer(origin, values, (name) => `${variableFor(name)} (${origin})`)), variables };
}

/** What a role may set that decides where its calls go. */
export type Routing = Pick<Global, 'model' | 'provider' | 'base_url' | 'api_key_env'>;

/** Each role's routing in a layer's file, read before the roles are validated. */
export function roleRoutings({ file }: Layer): [role: string, routing: Routing][] {
  return Object.entries(file?.settings.roles ?? {}).map(([role, given]) => {
    const read = (name: keyof Routing): string | undefined =>
      typeof given?.[name] === 'string' ? given[name] : undefined;
    return [
      role,
      {
        model: read('model'),
        provider: read('provider'),
        base_url: read('base_url'),
        api_key_env: read('api_key_env'),
      },
    ];
  });
}

/** The strongest layer that sets `name`. */
export function layerOf(layers: Layer[], name: keyof Global): Layer | undefined {
  return layers.findLast((layer) => layer.global[name] !== undefined);
}

export function findVariable(layers: Layer[], name: string): { value: string; layer: Layer } | undefined {
  for (const layer of layers.toReversed()) {
    const value = layer.variables?.[name]?.trim();
    if (value) return { value, layer };
  }
  return undefined;
}

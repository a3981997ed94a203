import { dirname } from 'node:path';
import { parseEnv } from 'node:util';
import { UsageError } from '../system/errors.ts';
import { readIfPresent } from '../system/files.ts';
import { resolvePath } from '../system/paths.ts';
import { type Global, globalSchema, SETTING_NAMES, type SettingsFile } from './schema.ts';

export type Variables = Record<string, string | undefined>;

/** One source of settings. */
export interface Layer {
  /** A file's path, `environment` or `flags`. */
  origin: string;
  global: Global;
  rules?: SettingsFile['rules'];
  variables?: Variables;
  /** Set on a folder's own files until the user trusts them. */
  untrusted?: boolean;
}

const NUMBERS = /^(temperature|max_|context_|retries$)|_timeout$/;

export const variableFor = (setting: string): string => `TILLER_${setting.toUpperCase()}`;

export async function fileLayer(path: string): Promise<Layer | undefined> {
  const text = readIfPresent(path);
  if (text === undefined) return undefined;
  const { settings } = (await import('./file.ts')).parseSettings(path, text);
  const global = { ...settings.global };
  if (global.sessions_dir) global.sessions_dir = resolvePath(dirname(path), global.sessions_dir);
  return { origin: path, global, rules: settings.rules };
}

/** Validates settings that arrive as text. `label` says how the user wrote a setting's name. */
export function textLayer(origin: string, values: Variables, label: (setting: string) => string): Layer {
  const given = SETTING_NAMES.flatMap((name) => {
    const value = values[name]?.trim();
    return value ? [[name, NUMBERS.test(name) ? Number(value) : value]] : [];
  });
  const result = globalSchema.safeParse(Object.fromEntries(given));
  if (result.success) return { origin, global: result.data };
  const [issue] = result.error.issues;
  throw new UsageError(`${label(String(issue?.path[0]))} ${issue?.message}.`);
}

export function variablesLayer(origin: string, variables: Variables): Layer {
  const values = Object.fromEntries(SETTING_NAMES.map((name) => [name, variables[variableFor(name)]]));
  return { ...textLayer(origin, values, (name) => `${variableFor(name)} (${origin})`), variables };
}

export function dotenvLayer(path: string): Layer | undefined {
  const text = readIfPresent(path);
  if (text === undefined) return undefined;
  if (text.includes('\0')) throw new UsageError(`${path} is not UTF-8 text.`, 'Save it as UTF-8.');
  // parseEnv takes the white space around a name, and a line with no `=`, as part of the next name.
  const tidy = text.replace(/\r\n?/g, '\n').replace(/^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*/gm, '$1=');
  const entries = Object.entries(parseEnv(tidy.replace(/^[ \t]+(?=#|$)/gm, '')));
  const named = entries.map(([name, value]) => [name.replace(/^.*\n/s, '').trim().toUpperCase(), value]);
  return variablesLayer(path, Object.fromEntries(named));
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

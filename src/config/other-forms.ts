// Other tools spell the same settings in other ways. An error can then show them as Tiller wants them.

import { stringify } from 'yaml';
import { maskText } from '../masking/find.ts';
import { isRecord } from '../system/record.ts';
import { holdsCredentials } from './address.ts';
import { SETTING_NAMES } from './schema.ts';

const SECTIONS = /^(global|model|llm|ai|default|settings)$/i;
const OTHER_NAMES: Record<string, string> = {
  name: 'model',
  modelname: 'model',
  defaultmodel: 'model',
  platform: 'provider',
  backend: 'provider',
  modelprovider: 'provider',
  endpoint: 'base_url',
  url: 'base_url',
  apibase: 'base_url',
  apiurl: 'base_url',
  system: 'system_prompt',
};
/** As a `platform`, these name the user's system, which Tiller finds out itself. */
const SYSTEMS = /^(auto|linux|unix|mac(os)?|darwin|win(dows|32)?|wsl)$/i;

const bare = (key: string): string => key.toLowerCase().replace(/[_-]/g, '');
const settingFor = (key: string): string | undefined =>
  SETTING_NAMES.find((name) => bare(name) === bare(key)) ?? OTHER_NAMES[bare(key)];

function flattened(map: object, depth: number): [key: string, value: unknown][] {
  return Object.entries(map).flatMap(([key, value]) =>
    SECTIONS.test(key) && isRecord(value) && depth < 2 ? flattened(value, depth + 1) : [[key, value]],
  );
}

/** Undefined if nothing in the file is a setting under another name or in another place. */
export function inTillersForm(data: unknown): string | undefined {
  if (!isRecord(data)) return undefined;
  const pairs = flattened(data, 0);
  const isSystem = ([key, value]: [string, unknown]): boolean => key === 'platform' && SYSTEMS.test(String(value));
  const found = pairs
    .filter((pair) => !isSystem(pair))
    .flatMap(([key, value]) => (settingFor(key) ? [[settingFor(key), value]] : []));
  const inPlace = Object.entries(Object((data as { global?: unknown }).global));
  const isInPlace = ([name, value]: unknown[]): boolean =>
    inPlace.some(([key, given]) => bare(key) === bare(String(name)) && given === value);
  const note = pairs.some(isSystem) ? 'Remove `platform`: Tiller finds out the system itself.' : '';
  if (found.every(isInPlace)) return note || undefined;
  const shown = found.map(([name, value]) => [
    name,
    /url|proxy/.test(String(name)) && holdsCredentials(String(value)) ? '…' : value,
  ]);
  return maskText(`In Tiller's form:\n${stringify({ global: Object.fromEntries(shown) })}${note}`, []).trimEnd();
}

import { realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { isMap, isSeq } from 'yaml';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import { parseSettings } from './file.ts';
import { type Settings, userSettingsPath } from './settings.ts';
import { rememberTrust } from './trust.ts';

/** Adds to a list in a settings file, keeping its comments. The values are the user's own choice, so they need no new trust. */
export function addToSetting(
  settings: Settings,
  list: [section: string, name: string],
  values: (string | number)[],
  scope: 'project' | 'user',
): void {
  const path = scope === 'project' ? settings.projectFile : userSettingsPath();
  const text = readIfPresent(path);
  const { document } = parseSettings(path, text ?? '');
  if (!isMap(document.contents)) document.contents = document.createNode({});
  if (!isMap(document.get(list[0]))) document.set(list[0], document.createNode({}));
  if (!isSeq(document.getIn(list))) document.setIn(list, document.createNode([]));
  for (const value of values) document.addIn(list, value);
  const saved = document.toString({ lineWidth: 0 });
  if (text === undefined) writeAtomic(path, saved, 0o644);
  else
    writeAtomic(
      realpathSync(path),
      text.includes('\r\n') ? saved.replace(/\r?\n/g, '\r\n') : saved,
      statSync(path).mode,
    );
  if (scope === 'project')
    rememberTrust(
      dirname(path),
      values.map((value) => ({ origin: path, name: list.join('.'), value: String(value) })),
      'trusted',
      true,
    );
}

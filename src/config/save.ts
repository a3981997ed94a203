import { realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { isMap, isSeq } from 'yaml';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import { parseSettings } from './file.ts';
import type { Settings } from './settings.ts';
import { rememberTrust } from './trust.ts';

/** Adds rules to the project's file, keeping its comments. They are the user's own choice, so they need no new trust. */
export function saveAllowRules(settings: Settings, rules: string[]): void {
  const { projectFile } = settings;
  const text = readIfPresent(projectFile);
  const { document } = parseSettings(projectFile, text ?? '');
  if (!isMap(document.contents)) document.contents = document.createNode({});
  if (!isMap(document.get('rules'))) document.set('rules', document.createNode({}));
  if (!isSeq(document.getIn(['rules', 'allow']))) document.setIn(['rules', 'allow'], document.createNode([]));
  for (const rule of rules) document.addIn(['rules', 'allow'], rule);
  const saved = document.toString({ lineWidth: 0 });
  if (text === undefined) writeAtomic(projectFile, saved, 0o644);
  else
    writeAtomic(
      realpathSync(projectFile),
      text.includes('\r\n') ? saved.replace(/\r?\n/g, '\r\n') : saved,
      statSync(projectFile).mode,
    );
  rememberTrust(
    dirname(projectFile),
    rules.map((value) => ({ origin: projectFile, name: 'rules.allow', value })),
    'trusted',
    true,
  );
}

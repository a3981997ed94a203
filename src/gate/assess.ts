import { homedir } from 'node:os';
import { review } from '../review/review.ts';
import type { Rules } from '../review/rules.ts';
import type { Part, Review } from '../review/types.ts';
import type { Environment } from '../shell/environment.ts';
import { diskProbe } from './disk.ts';
import { programInGitSettings } from './git.ts';

function raise(result: Review, part: Part, reason: string): void {
  Object.assign(part, { level: 3, reason, rule: undefined, rehearsable: false });
  if (result.level < 3) Object.assign(result, { level: 3, reason });
}

/** Reviews a command against the real folder: its links, its globs' matches and its git settings. */
export function assess(command: string, cwd: string, env: Environment, rules: Rules): Review {
  const allow = rules.allow.filter((rule) => !rules.tools?.some((tool) => rule.split(' ')[0] === tool));
  const result = review(command, { cwd, home: homedir(), env, rules: { ...rules, allow }, files: diskProbe });
  const inspected = new Map<string, string | undefined>();
  for (const part of result.parts) {
    if (part.level > 2 || part.allowed) continue;
    const folder = part.cwd ?? cwd;
    if (part.program !== 'git' || !diskProbe.isFolder(folder)) continue;
    if (!inspected.has(folder)) inspected.set(folder, programInGitSettings(folder, env));
    const setting = inspected.get(folder);
    if (!setting) continue;
    raise(result, part, `this folder's git settings can run a program (${setting})`);
    part.effects = [...part.effects, { kind: 'unknown', paths: [], globs: [], complete: false }];
  }
  return result;
}

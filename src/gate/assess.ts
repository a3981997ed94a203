import { homedir } from 'node:os';
import { review } from '../review/review.ts';
import type { Rules } from '../review/rules.ts';
import type { Review } from '../review/types.ts';
import type { Environment } from '../shell/environment.ts';
import { programInGitSettings } from './git.ts';
import { diskProbe } from './probe.ts';

/** Reviews a command against the real folder: its links, its globs' matches and its git settings. */
export function assess(command: string, cwd: string, env: Environment, rules: Rules): Review {
  const allow = rules.allow.filter((rule) => !rules.tools?.some((tool) => rule.split(' ')[0] === tool));
  const result = review(command, { cwd, home: homedir(), env, rules: { ...rules, allow }, files: diskProbe });
  const inspected = new Map<string, string | undefined>();
  for (const part of result.parts) {
    const folder = part.cwd ?? cwd;
    if (part.program !== 'git' || part.level > 2 || part.allowed || !diskProbe.isFolder(folder)) continue;
    if (!inspected.has(folder)) inspected.set(folder, programInGitSettings(folder, env));
    const setting = inspected.get(folder);
    if (!setting) continue;
    const reason = `this folder's git settings can run a program (${setting})`;
    Object.assign(part, {
      level: 3,
      reason,
      rule: undefined,
      effects: [...part.effects, { kind: 'unknown', paths: [], globs: [], complete: false }],
    });
    if (result.level < 3) Object.assign(result, { level: 3, reason });
  }
  return result;
}

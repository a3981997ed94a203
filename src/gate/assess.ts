import { homedir } from 'node:os';
import { review } from '../review/review.ts';
import type { Rules } from '../review/rules.ts';
import type { Part, Review } from '../review/types.ts';
import type { Environment } from '../shell/environment.ts';
import { stateFolder } from '../system/folders.ts';
import { isInside } from '../system/paths.ts';
import { programInGitSettings } from './git.ts';
import { diskProbe } from './probe.ts';

function raise(result: Review, part: Part, reason: string): void {
  Object.assign(part, { level: 3, reason, rule: undefined, rehearsable: false });
  if (result.level < 3) Object.assign(result, { level: 3, reason });
}

/** The reviewer knows the state folder by its usual name, but XDG_STATE_HOME can put it anywhere. */
function readsState({ effects }: Part): boolean {
  const read = effects.flatMap(({ kind, paths, globs }) => (kind === 'reads' ? [...paths, ...globs] : []));
  return read.some((path) => isInside(stateFolder(), path));
}

/** Reviews a command against the real folder: its links, its globs' matches and its git settings. */
export function assess(command: string, cwd: string, env: Environment, rules: Rules): Review {
  const allow = rules.allow.filter((rule) => !rules.tools?.some((tool) => rule.split(' ')[0] === tool));
  const result = review(command, { cwd, home: homedir(), env, rules: { ...rules, allow }, files: diskProbe });
  const inspected = new Map<string, string | undefined>();
  for (const part of result.parts) {
    if (part.level > 2 || part.allowed) continue;
    if (env.XDG_STATE_HOME && readsState(part)) raise(result, part, "reads Tiller's private state");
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

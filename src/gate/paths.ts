// Which paths may be used unasked, which need approval, and which are never written.

import { sep } from 'node:path';
import { isSecretPath } from '../review/secrets.ts';
import { NotRunError } from '../system/errors.ts';
import { stateFolder } from '../system/folders.ts';
import { followLinksOrThrow } from '../system/links.ts';
import { memoized } from '../system/memoized.ts';
import { displayPath } from '../system/paths.ts';
import { shellQuote } from '../system/text.ts';
import { isHomeOrAbove } from '../undo/store.ts';
import { decide, notRun } from './decide.ts';
import type { Gate, NotRun } from './types.ts';

const INTERNAL = /[\\/](\.git|\.tiller)([\\/]|$)/i;

/** For paths that are already absolute and normal, where it is much quicker than `isInside`. */
export const isWithin = (folder: string, path: string): boolean => path === folder || path.startsWith(folder + sep);

/** What sets a path apart from the ordinary files of the workspace. */
export type Concern = 'a secret file' | 'inside .git' | 'inside .tiller' | 'outside the project';

export class PathRefused extends NotRunError {
  readonly why: NotRun['why'];

  constructor(name: string, { why, message }: NotRun) {
    super(`${name}: ${message}`);
    this.why = why;
  }
}

/** The refusal, if no mode allows a write to the path. Its links must be resolved. */
export async function forbiddenWrite(gate: Gate, path: string): Promise<NotRun | undefined> {
  const [{ assess }, { isSpecial }] = await Promise.all([import('./assess.ts'), import('./targets.ts')]);
  const { level, reason } = assess(`: > ${shellQuote(path)}`, gate.cwd, gate.env, gate.rules);
  if (level < 4 && !isSpecial(path)) return undefined;
  return { ran: false, why: 'refused', message: `Refused, in every mode: ${reason}.` };
}

export interface PathGuard {
  /** Where a path really leads, even if nothing is there yet. */
  landing(path: string): string;
  /** Why using the path needs approval, if it does. */
  concern(path: string): Concern | undefined;
  /** Returns where the path leads once it may be used. It asks at most once for a folder and all in it. */
  clear(path: string, use: 'reads' | 'writes'): Promise<string>;
  /** A command has run, and links may have changed. */
  forget(): void;
}

/** `chosen` are folders that the user named on the command line. */
export function guardPaths(gate: Gate, chosen: string[], signal: AbortSignal): PathGuard {
  const landings = new Map<string, string>();
  const concerns = new Map<string, Concern | undefined>();
  const landing = (path: string): string => memoized(landings, path, () => followLinksOrThrow(path));
  const concern = (path: string): Concern | undefined => memoized(concerns, path, () => judge(path, landing(path)));

  const roots = [gate.undo.workspace, ...chosen].map((path) => landing(path));
  const inHomeOrAbove = isHomeOrAbove(gate.undo.workspace);
  const state = landing(stateFolder());
  const approved: Record<string, string[]> = { reads: [], writes: [] };
  const answers = new Map<string, Promise<void>>();

  function judge(path: string, real: string): Concern | undefined {
    if (isSecretPath(path) || (real !== path && isSecretPath(real)) || isWithin(state, real)) return 'a secret file';
    const root = roots.find((known) => isWithin(known, real));
    const internal = INTERNAL.exec(real.slice(root?.length))?.[1]?.toLowerCase();
    if (internal) return internal === '.git' ? 'inside .git' : 'inside .tiller';
    return root ? undefined : 'outside the project';
  }

  async function ask(path: string, real: string, use: string, reason: string): Promise<void> {
    const answer = await decide(gate, { kind: 'path', path: real, reason }, false, signal);
    if (answer.choice !== 'yes') throw new PathRefused(displayPath(gate.cwd, path), notRun(gate, answer, reason));
    approved[use]?.push(real);
    if (use === 'reads') gate.secrets.reveal([path, real]);
  }

  return {
    landing,
    concern,
    async clear(path, use) {
      const real = landing(path);
      const worry = concern(path);
      // The reviewer is slow to load, and forbids none of a project's ordinary files.
      const refusal = use === 'writes' && (worry || inHomeOrAbove) && (await forbiddenWrite(gate, real));
      if (refusal) throw new PathRefused(displayPath(gate.cwd, path), refusal);
      if (
        !worry ||
        (worry === 'outside the project' &&
          !INTERNAL.test(real) &&
          approved[use]?.some((known) => isWithin(known, real)))
      )
        return real;
      await memoized(answers, `${use} ${real}`, () => ask(path, real, use, `${use} ${worry}`));
      return real;
    },
    forget() {
      landings.clear();
      concerns.clear();
    },
  };
}

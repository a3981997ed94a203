import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { decide, notRun } from '../../gate/decide.ts';
import type { Gate } from '../../gate/types.ts';
import { isSecretPath } from '../../review/secrets.ts';
import { TillerError } from '../../system/errors.ts';
import { stateFolder } from '../../system/folders.ts';
import { displayPath, repositoryRoot, resolvePath } from '../../system/paths.ts';
import type { Plan } from '../format/plan.ts';
import { memoized } from '../memoized.ts';
import { perSite, type Site } from './site.ts';
import { Halt } from './stop.ts';

export const STATE_FOLDER = '.tiller';
const MAX_LINKS = 40;
const INTERNAL = /[\\/](\.git|\.tiller)([\\/]|$)/i;

/** For paths that are already absolute and normal, where it is much quicker than `isInside`. */
export const isWithin = (folder: string, path: string): boolean => path === folder || path.startsWith(folder + sep);

/** A path as the pipeline's file writes it, made absolute, and moved as `--output-dir` says. */
export function locate({ folder, outputDir: { declared, actual } }: Plan, written: string): string {
  const path = resolvePath(folder, written);
  return declared !== actual && isWithin(declared, path) ? actual + path.slice(declared.length) : path;
}

export const nameOf = ({ folder }: Plan, path: string): string =>
  isWithin(folder, path) ? path.slice(folder.length + 1) : relative(folder, path);

/** The name that a model is told. It stays the same wherever `--output-dir` puts the file, as the cache key then does. */
export function declaredName(plan: Plan, path: string): string {
  const { declared, actual } = plan.outputDir;
  return nameOf(plan, declared !== actual && isWithin(actual, path) ? declared + path.slice(actual.length) : path);
}

export interface PathGuard {
  /** Where a path really leads, even if nothing is there yet. */
  landing(path: string): string;
  /** Why using the path needs approval, if it does. */
  concern(path: string): string | undefined;
  /** Returns where the path leads once it may be used. It asks at most once for a folder and all in it. */
  clear(path: string, use: 'reads' | 'writes'): Promise<string>;
  /** A command has run, and links may have changed. */
  forget(): void;
}

/** `chosen` are folders that the user named on the command line. */
export function guardPaths(gate: Gate, folder: string, chosen: string[], signal: AbortSignal): PathGuard {
  const landings = new Map<string, string>();
  const concerns = new Map<string, string | undefined>();
  const landing = (path: string, hops = 0): string => memoized(landings, path, () => follow(path, hops));
  const concern = (path: string): string | undefined => memoized(concerns, path, () => judge(path, landing(path)));
  function follow(path: string, hops: number): string {
    const parent = dirname(path);
    if (parent === path) return path;
    if (hops > MAX_LINKS) throw new TillerError(`${path} is a loop of links.`);
    const realParent = landing(parent, hops);
    const here = realParent === parent ? path : join(realParent, basename(path));
    const isLink = lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink();
    return isLink ? landing(resolve(realParent, readlinkSync(here)), hops + 1) : here;
  }

  const repository = repositoryRoot(folder);
  const project = realpathSync(repository && repository !== homedir() ? repository : folder);
  const roots = [project, ...chosen.map((path) => landing(path))];
  const state = landing(stateFolder());
  const approved: Record<string, string[]> = { reads: [], writes: [] };
  const answers = new Map<string, Promise<void>>();

  function judge(path: string, real: string): string | undefined {
    if (isSecretPath(path) || (real !== path && isSecretPath(real)) || isWithin(state, real)) return 'a secret file';
    const root = roots.find((known) => isWithin(known, real));
    const internal = INTERNAL.exec(real.slice(root?.length))?.[1]?.toLowerCase();
    if (internal) return `inside ${internal}`;
    return root ? undefined : 'outside the project';
  }

  async function ask(path: string, real: string, use: string, reason: string): Promise<void> {
    const answer = await decide(gate, { kind: 'path', path: real, reason }, false, signal);
    if (answer.choice !== 'yes') {
      const { why, message } = notRun(gate, answer, reason);
      throw new Halt(why === 'unapproved' ? 'paused' : 'refused', `${displayPath(folder, path)}: ${message}`);
    }
    approved[use]?.push(real);
    if (use === 'reads') gate.secrets.reveal([path, real]);
  }

  return {
    landing,
    concern,
    async clear(path, use) {
      const real = landing(path);
      const worry = concern(path);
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

export type Grounds = Pick<Site, 'gate' | 'plan' | 'signal'>;

export const pathsOf = perSite(({ gate, plan: { folder, outputDir }, signal }: Grounds) =>
  guardPaths(gate, folder, outputDir.actual === outputDir.declared ? [] : [outputDir.actual], signal),
);

import { isDisk, isVitalFile, vitalFolder } from './catastrophes.ts';
import type { Feed } from './observe/query.ts';
import { absolute, holdsKeys, joinToCwd, linksBelow, reachesSecret, targetPath } from './paths.ts';
import type { Scope } from './scope.ts';
import type { Effect, EffectKind, Level } from './types.ts';
import { ANY, display, isGlob, isKnown, mayListLinks, toPattern, UNSET } from './values.ts';

export interface Finding {
  level: Level;
  reason: string;
  /** Firm means that no allow rule covers it: it comes from a redirect, a variable, a secret or a change of user. */
  firm: boolean;
}

/**
 * - `heavy`: may take long. `weak`, `system`, `otherUser`: `weakProof`, `reportsOnSystem`, `otherUser` in `Part`.
 * - `wide`: allowing the program would allow anything. `verbs`: its first argument says what it does.
 * - `project`: even its `--help` loads the project's code.
 * - `unlisted`: the program has no row. `alias`: its verb has none, and may stand for any other.
 */
export type Trait = 'heavy' | 'weak' | 'system' | 'otherUser' | 'wide' | 'verbs' | 'project' | 'unlisted' | 'alias';

/** One simple command while it is being reviewed. */
export interface Call {
  text: string;
  scope: Scope;
  /** The folder that the program runs in. */
  cwd: string;
  background: boolean;
  /** Its place in the top-level chain of `&&` and `||` that it belongs to. */
  link: number;
  /** What is known of its standard input and output, as values. */
  input: string;
  output: string;
  feed?: Feed;
  /** The program and arguments of each wrapper, the real program last. */
  layers: string[][];
  /** The same without the options before a verb, so that a rule on `git push` sees `git -C x push`. */
  spellings: string[][];
  findings: Finding[];
  /** The value of `firm` for the findings that are added now. */
  firm: boolean;
  effects: Effect[];
  traits: Set<Trait>;
  /** Goes on with the command that this one wraps. */
  run(words: string[]): void;
  /** Reviews a command that this one starts, as a part of its own. */
  start(words: string[], scope: Scope): Call;
  /** Reviews shell code that this one runs. */
  runScript(source: string, scope: Scope): void;
}

/** Raises the command's level to at least `level`. */
export function raise(call: Call, level: Level, reason: string, firm: boolean = call.firm): void {
  call.findings.push({ level, reason, firm });
}

export function effectOf(call: Call, kind: EffectKind): Effect {
  const existing = call.effects.find((effect) => effect.kind === kind);
  if (existing) return existing;
  const effect: Effect = { kind, paths: [], globs: [], complete: true };
  call.effects.push(effect);
  const { observer } = call.scope.context;
  if (observer && kind !== 'reads' && kind !== 'secrets') observer.changesSeen = true;
  return effect;
}

/** The effect may reach any path. */
export function anywhere(call: Call, kind: EffectKind): void {
  Object.assign(effectOf(call, kind), { complete: false, unbounded: true });
}

/** Notes an effect whose targets the text doesn't list. */
export function note(call: Call, kind: EffectKind, reason: string, firm: boolean = call.firm): void {
  anywhere(call, kind);
  raise(call, 3, reason, firm || kind === 'secrets');
}

export const unproved = (call: Call, reason: string): void => note(call, 'unknown', reason);

export function addPath(call: Call, kind: EffectKind, path: string, recursive: boolean = false): void {
  const effect = effectOf(call, kind);
  if (recursive) effect.recursive = true;
  if (!isKnown(path)) anywhere(call, kind);
  else if (isGlob(path)) effect.globs.push(toPattern(path));
  else effect.paths.push(path);
}

/** The folder whose listing this value comes from, if the text names one. */
const listedFolder = (value: string): string | undefined => /^[^\x00-\x06]*\/(?=[\x02\x03])/.exec(value)?.[0];

/** Records an effect on unknown files inside this folder, as one that is recursive and incomplete. */
export function somewhereIn(call: Call, kind: EffectKind, folder: string): void {
  addPath(call, kind, targetPath(call.scope, folder.replace(/(?<=.)\/$/, '')), true);
  effectOf(call, kind).complete = false;
}

/** Records the path that is changed. For a name that comes from a listing, records the folder that was listed. */
export function addTarget(call: Call, kind: EffectKind, value: string, recursive: boolean = false): void {
  const folder = listedFolder(value);
  if (folder) somewhereIn(call, kind, folder);
  else addPath(call, kind, targetPath(call.scope, value), recursive);
}

function noteSecret(call: Call, value: string, reason: string): void {
  addPath(call, 'secrets', absolute(call.scope, value));
  raise(call, 3, reason, true);
}

/** For a word that may not be a file at all. It counts as read only if it names a secret. */
export function mentions(call: Call, value: string): void {
  if (value !== '' && reachesSecret(call.scope, value)) {
    noteSecret(call, value, `reads ${display(value)}, which may hold secrets`);
  }
}

export function checkLinksBelow(call: Call, folder: string): void {
  const links = linksBelow(call.scope, folder);
  if (links === 'secret') noteSecret(call, folder, 'follows a link that leads to secrets');
  if (links === 'too many') note(call, 'secrets', 'follows links among more files than can be checked for secrets');
}

/** The program shows or passes on what the file holds. */
export function reads(call: Call, value: string, recursive: boolean = false): void {
  if (value === '-' || value === '') return;
  const { scope } = call;
  const path = absolute(scope, value);
  addPath(call, 'reads', path, recursive);
  mentions(call, value);
  if (path.includes(ANY) || (joinToCwd(scope, value).includes(UNSET) && !scope.context.env)) {
    note(call, 'secrets', 'reads a file whose name is not known beforehand');
  } else if (isDisk(path)) {
    noteSecret(call, value, 'reads a raw disk');
  } else if ((recursive || /[\x02\x03]$/.test(path)) && holdsKeys(scope, value)) {
    noteSecret(call, value, 'reads through folders that hold keys and passwords');
  }
  if (mayListLinks(value)) checkLinksBelow(call, listedFolder(value) ?? '.');
  if (value.includes(UNSET)) mentions(call, value.replaceAll(UNSET, ''));
}

export function writes(call: Call, value: string, reason: string = 'writes files', recursive: boolean = false): void {
  const path = absolute(call.scope, value);
  if (/^\/dev\/(?:null|stdout|stderr|tty|fd\/[12])$/.test(path) && !value.includes('..')) return;
  addTarget(call, 'writes', value, recursive);
  raise(call, 3, reason);
  if (isDisk(path) || isDisk(call.scope.context.files?.realpath(path) ?? '')) raise(call, 4, 'overwrites a disk');
  if (path === '/proc/sysrq-trigger') raise(call, 4, 'can crash the system at once');
}

/** Writes over what the file held. */
export function overwrites(call: Call, value: string, reason?: string): void {
  writes(call, value, reason);
  const path = absolute(call.scope, value);
  if (isVitalFile(call.scope, path)) raise(call, 4, `destroys ${path}, which the system needs`);
  const vital = vitalFolder(call.scope, value, false);
  if (vital) raise(call, 4, `destroys the files of ${vital.name}`);
}

export function deletes(call: Call, value: string, recursive: boolean): void {
  if (value === '') return;
  const path = absolute(call.scope, value);
  addTarget(call, 'deletes', value, recursive);
  raise(call, 3, 'deletes files');
  const vital = vitalFolder(call.scope, value, recursive);
  if (vital) raise(call, 4, `deletes ${vital.name}`);
  if (isVitalFile(call.scope, path)) raise(call, 4, `deletes ${path}, which the system needs`);
}

import type { Rules } from './rules.ts';

/** 1 and 2 are proved to only read; 3 changes something or can't be proved harmless; 4 is a proved catastrophe. */
export type Level = 1 | 2 | 3 | 4;

/** `services` is any change to the running system that is not a file: services, containers, mounts, settings. */
export type EffectKind = 'reads' | 'writes' | 'deletes' | 'network' | 'signals' | 'services' | 'secrets' | 'unknown';

/** A part has at most one effect of each kind. */
export interface Effect {
  kind: EffectKind;
  /** Absolute paths, to be taken literally. A last slash or a `..` is kept where it leads through a link. */
  paths: string[];
  /** Absolute patterns. A backslash makes the next character literal. */
  globs: string[];
  /** False if the effect may reach more than what is listed here. */
  complete: boolean;
  /** What is not listed may even lie outside the folders listed. */
  unbounded?: boolean;
  /** It goes on through the links that it meets inside those folders. */
  followsLinks?: boolean;
  /** The effect also reaches everything inside the folders listed. */
  recursive?: boolean;
  /** For `signals`: the process ids, and the names or patterns, aimed at. */
  pids?: number[];
  names?: string[];
}

/** One simple command, seen through its wrappers: the program of `sudo nice rm x` is `rm`. */
export interface Part {
  text: string;
  level: Level;
  /** A short phrase that a non-expert understands, such as "deletes files". */
  reason: string;
  effects: Effect[];
  program?: string;
  /** The arguments after expansion, undefined where the text doesn't fix one. Globs stay as patterns. */
  words: (string | undefined)[];
  /** Undefined if the text doesn't fix the folder. */
  cwd: string | undefined;
  /** It would be L3 but for an allow rule: it runs unasked, and still changes things. */
  allowed?: boolean;
  /** The rule to offer for "always allow this". */
  rule?: string;
  /** A known tool that touches only files, so that a sandbox can rehearse it. */
  rehearsable: boolean;
  /** It runs as another user, as with sudo. */
  otherUser: boolean;
  /** The proof that it only reads rests on a script or on settings (git, sed, awk, find). */
  weakProof: boolean;
  /** It reports on processes, sockets, mounts or owners, which a sandbox would distort. */
  reportsOnSystem: boolean;
  background: boolean;
}

export interface Review {
  /** The level and reason of the worst part. A compound command is at least L2. */
  level: Level;
  reason: string;
  /** False if the text could not be read whole. Such a command needs a person's yes, in every mode. */
  parsed: boolean;
  parts: Part[];
  /** If a part is L4: the statements that don't depend on it, as a new command. */
  remainder?: string;
}

/** Looks at the file system for the reviewer. Each method answers undefined or false rather than throw. */
export interface FileProbe {
  realpath(path: string): string | undefined;
  list(folder: string): string[] | undefined;
  isFolder(path: string): boolean;
  /** Empty if the folder can't be read. */
  entries(folder: string): { name: string; isDirectory(): boolean; isSymbolicLink(): boolean }[];
}

/** Shell code whose output the review would like to know. */
export interface Query {
  script: string;
  cwd: string;
  /** A program that is called in a dry run whose options have all been checked. */
  allow?: string;
}

export interface Observed {
  stdout: string;
  status: number;
}

/** Lets a review for a preview see which files a command will choose. No approval may rest on such a review. */
export interface Observer {
  /** Undefined if the code is not proved to only read, or gave no usable answer. */
  run(query: Query): Observed | undefined;
  /** The review has passed a part that changes something. */
  changesSeen: boolean;
  /** The command's own changes may alter an answer that was given. */
  outdated: boolean;
}

export interface ReviewContext {
  cwd: string;
  home: string;
  /** The system that the command will run on. By default, this one. */
  platform?: NodeJS.Platform;
  /** All the variables that the command will start with. */
  env?: Record<string, string | undefined>;
  rules?: Rules;
  files?: FileProbe;
  observer?: Observer;
}

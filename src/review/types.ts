/** 1 and 2 are proved to only read; 3 changes something or can't be proved harmless; 4 is a proved catastrophe. */
export type Level = 1 | 2 | 3 | 4;

export type EffectKind = 'reads' | 'writes' | 'deletes' | 'network' | 'signals' | 'secrets' | 'unknown';

export interface Effect {
  kind: EffectKind;
  /** Absolute paths or globs, where the text fixes them. */
  paths: string[];
}

/** One simple command. */
export interface Part {
  text: string;
  level: Level;
  /** A short phrase that a non-expert understands, such as "deletes files". */
  reason: string;
  effects: Effect[];
}

export interface Review {
  /** The level and reason of the worst part. */
  level: Level;
  reason: string;
  /** False if the text could not be read whole. Such a command needs a person's yes, in every mode. */
  parsed: boolean;
  parts: Part[];
}

export interface ReviewContext {
  cwd: string;
  home: string;
}

import type { AndOr, CompoundList, ParsedScript, PipelineNode, Statement } from 'unbash';
import type { Call } from './call.ts';
import type { Feed } from './observe/query.ts';
import { copyScope, type Scope } from './scope.ts';
import { ANY } from './values.ts';

const MAX_DEPTH = 40;
const MAX_STEPS = 10_000;
/** With an observer, a loop is walked once for each file. */
const MAX_OBSERVED_STEPS = 100_000;
const MAX_VARIABLES = 256;
export const CHARACTERS_PER_STEP = 100;

/** What a walk over one command has found so far. */
export interface Walk {
  calls: Call[];
  /** Why the command could not be read whole. */
  problem?: string;
  steps: number;
  /** `walkNode` and `walkScript`, passed in so that a command can review nested code without an import circle. */
  node(cursor: Cursor, node: Node): string;
  script(cursor: Cursor, script: ParsedScript | undefined): string;
  functions: Map<string, { body: Node; source: string }>;
}

/** Where in the command the walk stands. */
export interface Cursor {
  walk: Walk;
  source: string;
  scope: Scope;
  /** What arrives on standard input; empty if nothing is piped in. */
  input: string;
  feed?: Feed;
  depth: number;
  background: boolean;
  piped: boolean;
  /** The functions being called, outermost first. */
  callers: string[];
  /** The command that started this code, if another did. */
  parent?: Call;
  /** See `Call.link`. */
  link: number;
  /** What the shell knew at each point where a loop's round, or a line, could end early. */
  breaks: Scope[];
  aborts: Scope[];
}

export type Node = PipelineNode | AndOr | CompoundList | Statement;

/** Goes one level deeper. Throws past the limits of depth and size. */
export function step(cursor: Cursor): Cursor {
  const mostSteps = cursor.scope.context.observer ? MAX_OBSERVED_STEPS : MAX_STEPS;
  if (cursor.depth >= MAX_DEPTH || ++cursor.walk.steps > mostSteps || cursor.scope.variables.size > MAX_VARIABLES)
    throw new RangeError('past the limits');
  return { ...cursor, depth: cursor.depth + 1 };
}

export const inSubshell = (cursor: Cursor): Cursor => ({ ...cursor, scope: copyScope(cursor.scope) });

/** Input that several commands share: one may have consumed any part of it. */
export const shared = (input: string): string => (input === '' || /[\x02\x03\x06]/.test(input) ? input : ANY);

import { posix } from 'node:path';
import { forEachChild, parse, type Statement, type SyntaxNode } from 'unbash';
import { memoized } from '../system/memoized.ts';
import type { Cursor, Walk } from './cursor.ts';
import { toPart, worstOf } from './part.ts';
import { copyScope, mergeScope, type Scope } from './scope.ts';
import type { FileProbe, Part, Review, ReviewContext } from './types.ts';
import { isExact } from './values.ts';
import { SYNTAX_PROBLEM, walkLine, walkNode, walkScript } from './walk.ts';

const MAX_LENGTH = 128 * 1024;
const MAX_ENTRIES = 1_000_000;

/** One top-level statement, reviewed. */
interface Reviewed {
  statement: Statement;
  parts: Part[];
  changesShell: boolean;
  /** The place of the first refused part in the statement's chain of `&&` and `||`. */
  refusedLink?: number | undefined;
}

function hasHereDocument(node: SyntaxNode): boolean {
  let found = node.type === 'HereDoc';
  forEachChild(node, (child) => {
    found ||= hasHereDocument(child);
  });
  return found;
}

/** The statement's command, or the last link of its chain before the refused one. */
function lastUnrefused({ statement: { command }, refusedLink }: Reviewed): { end: number } | undefined {
  if (refusedLink === undefined) return command;
  return command.type === 'AndOr' ? command.commands[refusedLink - 1] : undefined;
}

/** The statements that mean the same without the refused ones. */
function remainderOf(command: string, reviewed: Reviewed[]): string {
  const kept: string[] = [];
  let afterDropped = false;
  for (const entry of reviewed) {
    const { statement, changesShell } = entry;
    const last = lastUnrefused(entry);
    const text = command.slice(statement.pos, last?.end ?? 0);
    // A here-document's body lies outside its statement's text, and may share lines with a refused one.
    const usable: boolean = !!last && !hasHereDocument(statement) && !(afterDropped && /\$\{?[?!_]/.test(text));
    if (usable) kept.push(statement.background ? `${text} &` : text);
    afterDropped = !usable || last !== statement.command;
    if (afterDropped && changesShell) break;
  }
  return kept.join('\n');
}

function walkStatements(command: string, context: ReviewContext, walk: Walk): Reviewed[] {
  const scope: Scope = { context, cwd: context.cwd, cwdInDoubt: false, variables: new Map(), opaque: false };
  const cursor: Cursor = {
    walk,
    source: command,
    scope,
    input: '',
    depth: 0,
    link: 0,
    background: false,
    piped: false,
    callers: [],
    breaks: [],
    aborts: [],
  };
  const reviewed: Reviewed[] = [];
  try {
    const script = parse(command);
    if (script.errors?.length) walk.problem = SYNTAX_PROBLEM;
    for (const statement of script.commands) {
      const before = copyScope(scope);
      const entry: Reviewed = { statement, parts: [], changesShell: true };
      reviewed.push(entry);
      try {
        walkLine(cursor, statement);
      } finally {
        const calls = walk.calls.splice(0);
        entry.parts = calls.map((call) => toPart(call, context.rules));
        entry.refusedLink = calls.find((_, index) => entry.parts[index]?.level === 4)?.link;
      }
      entry.changesShell = mergeScope(before, scope) || scope.opaque;
    }
  } catch {
    walk.problem = 'is too long or too deeply nested to review';
  }
  return reviewed;
}

/** The probe for one review. It resolves each path once, and throws when the review has listed too much in all. */
function boundedProbe(files: FileProbe): FileProbe {
  const resolved = new Map<string, string | undefined>();
  let seen = 0;
  function counted<Listing extends unknown[] | undefined>(listing: Listing): Listing {
    seen += listing?.length ?? 0;
    if (seen > MAX_ENTRIES) throw new RangeError('past the limits');
    return listing;
  }
  return {
    realpath: (path) => memoized(resolved, path, () => files.realpath(path)),
    list: (folder) => counted(files.list(folder)),
    entries: (folder) => counted(files.entries(folder)),
    isFolder: files.isFolder,
  };
}

/** Drops the repeated parts that come from walking a loop's body more than once. */
function distinct(parts: Part[]): Part[] {
  if (new Set(parts.map((part) => part.text)).size === parts.length) return parts;
  return [...new Map(parts.map((part) => [JSON.stringify(part), part])).values()];
}

/** Says what a bash command would do, without running it. Never throws. */
export function review(command: string, given: ReviewContext): Review {
  if (command.length > MAX_LENGTH) return { level: 3, reason: 'is too long to review', parsed: false, parts: [] };
  const context = {
    ...given,
    cwd: posix.resolve('/', given.cwd),
    home: posix.resolve('/', given.home),
    files: given.files && boundedProbe(given.files),
  };
  const walk: Walk = { calls: [], steps: 0, functions: new Map(), node: walkNode, script: walkScript };
  if (!isExact(command)) walk.problem = 'holds control characters';
  const reviewed = walkStatements(command, context, walk);
  const parts = distinct(reviewed.flatMap((entry) => entry.parts));
  const worst = worstOf(parts) ?? { level: 1, reason: 'only reads' };
  const parsed = walk.problem === undefined;

  if (worst.level === 4) {
    const remainder = parsed && remainderOf(command, reviewed);
    return { level: 4, reason: worst.reason, parsed, parts, ...(remainder && { remainder }) };
  }
  if (walk.problem) return { level: 3, reason: walk.problem, parsed, parts };
  if (worst.level === 3) return { level: 3, reason: worst.reason, parsed, parts };

  if (context.env?.BASH_ENV) return { level: 3, reason: 'first runs the script that $BASH_ENV names', parsed, parts };
  const { reason } = parts.find((part) => part.allowed) ?? worst;
  return { level: parts.length > 1 ? 2 : worst.level, reason, parsed, parts };
}

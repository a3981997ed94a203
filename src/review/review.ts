import { posix } from 'node:path';
import { forEachChild, parse, type Statement, type SyntaxNode } from 'unbash';
import { toPart, worstOf } from './part.ts';
import { copyScope, mergeScope, type Scope } from './scope.ts';
import type { Part, Review, ReviewContext } from './types.ts';
import { isLiteral } from './values.ts';
import { SYNTAX_PROBLEM, type Walk, walkNode } from './walk.ts';

const MAX_LENGTH = 128 * 1024;

/** One top-level statement, reviewed. */
interface Reviewed {
  statement: Statement;
  parts: Part[];
  changesShell: boolean;
}

function hasHereDocument(node: SyntaxNode): boolean {
  let found = node.type === 'HereDoc';
  forEachChild(node, (child) => {
    found ||= hasHereDocument(child);
  });
  return found;
}

/** The statements that mean the same without the refused ones. */
function remainderOf(command: string, reviewed: Reviewed[]): string {
  const kept: string[] = [];
  let afterDropped = false;
  for (const { statement, parts, changesShell } of reviewed) {
    const text = command.slice(statement.pos, statement.command.end) + (statement.background ? ' &' : '');
    // A here-document's body lies outside its statement's text, and may share lines with a refused one.
    const dropped: boolean =
      parts.some((part) => part.level === 4) || hasHereDocument(statement) || (afterDropped && /\$\{?[?!_]/.test(text));
    if (dropped && changesShell) break;
    if (!dropped) kept.push(text);
    afterDropped = dropped;
  }
  return kept.join('\n');
}

function walkStatements(command: string, context: ReviewContext, walk: Walk): Reviewed[] {
  const scope: Scope = { context, cwd: context.cwd, cwdInDoubt: false, variables: new Map(), opaque: false };
  const place = { walk, source: command, scope, input: '', depth: 0, background: false, piped: false, callers: [] };
  const reviewed: Reviewed[] = [];
  try {
    const script = parse(command);
    if (script.errors?.length) walk.problem = SYNTAX_PROBLEM;
    for (const statement of script.commands) {
      const before = copyScope(scope);
      const entry: Reviewed = { statement, parts: [], changesShell: true };
      reviewed.push(entry);
      try {
        walkNode(place, statement);
      } finally {
        entry.parts = walk.calls.splice(0).map((call) => toPart(call, context.rules));
      }
      entry.changesShell = mergeScope(before, scope) || scope.opaque;
    }
  } catch {
    walk.problem = 'is too long or too deeply nested to review';
  }
  return reviewed;
}

/** A loop's body is walked more than once. */
function distinct(parts: Part[]): Part[] {
  if (new Set(parts.map((part) => part.text)).size === parts.length) return parts;
  return [...new Map(parts.map((part) => [JSON.stringify(part), part])).values()];
}

/** Says what a bash command would do, without running it. Never throws. */
export function review(command: string, given: ReviewContext): Review {
  if (command.length > MAX_LENGTH) return { level: 3, reason: 'is too long to review', parsed: false, parts: [] };
  const context = { ...given, cwd: posix.resolve('/', given.cwd), home: posix.resolve('/', given.home) };
  const walk: Walk = { calls: [], steps: 0, functions: new Map() };
  if (!isLiteral(command)) walk.problem = 'holds control characters';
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

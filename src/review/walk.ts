import type { AndOr, CompoundList, ParsedScript, Pipeline, Statement, TestExpression, Word } from 'unbash';
import { unproved } from './call.ts';
import { reviewWords, walkCommand } from './command.ts';
import { type Cursor, inSubshell, type Node, shared, step } from './cursor.ts';
import { calculate, type Expansion, expandText, expandWord, requireNumber } from './expand.ts';
import { readRounds } from './observe/input.ts';
import { type Feed, feedAfter, observedWords, outputOf } from './observe/query.ts';
import { isMac, newerThanMacBash } from './platform.ts';
import { applyRedirect } from './redirects.ts';
import { copyScope, mergeScope, type Scope } from './scope.ts';
import { ANY, isExact } from './values.ts';
import { setVariable } from './variables.ts';

type Span = { pos: number; end: number };

export const SYNTAX_PROBLEM = "can't be read as a shell command";

export function walkScript(outer: Cursor, script: ParsedScript | undefined): string {
  if (!script || script.errors?.length) outer.walk.problem ??= SYNTAX_PROBLEM;
  return walkList({ ...outer, source: script?.source ?? outer.source, aborts: [] }, script?.commands ?? [], walkLine);
}

/** Reviews a statement at the top of a script. */
export function walkLine(cursor: Cursor, statement: Statement): string {
  const output = walkNode(cursor, statement);
  const endsLine = !/^[ \t;&]*[^\s;&#]/.test(cursor.source.slice(statement.end, statement.end + 256));
  if (endsLine) for (const abort of cursor.aborts.splice(0)) mergeScope(cursor.scope, abort);
  return output;
}

function walkList(cursor: Cursor, statements: readonly Statement[], walk: typeof walkLine = walkNode): string {
  const outputs = statements.map((statement) => walk(cursor, statement));
  return outputs.length === 1 ? (outputs[0] ?? ANY) : ANY;
}

function walkTest(expansion: Expansion, node: TestExpression): void {
  if (node.type === 'TestLogical') for (const operand of node.operands) walkTest(expansion, operand);
  else if (node.type === 'TestNot') walkTest(expansion, node.operand);
  else if (node.type === 'TestGroup') walkTest(expansion, node.expression);
  else if (node.type === 'TestUnary') walkTestOperand(expansion, node.operator, node.operand);
  else for (const word of [node.left, node.right]) walkTestOperand(expansion, node.operator, word);
}

/** Bash evaluates the operands of `-eq` and the like, and a subscript after `-v`, as arithmetic. */
function walkTestOperand(expansion: Expansion, operator: string, word: Word): void {
  const value = expandText(expansion, word);
  if (/^-(?:eq|ne|[lg][te])$/.test(operator) || (/^-[vR]$/.test(operator) && !/^\w+$/.test(value)))
    requireNumber(expansion.call, value);
}

/** Walks code that may not run. */
function perhaps(cursor: Cursor, walk: (branch: Cursor) => void): void {
  const branch = inSubshell(cursor);
  walk(branch);
  mergeScope(cursor.scope, branch.scope);
}

/** Walks a loop's body again and again, until the scope stops changing. */
function repeat(cursor: Cursor, body: CompoundList, before: (round: Cursor) => void): void {
  let exits: Scope[];
  do {
    const round = step(inSubshell(cursor));
    const earlierBreaks = cursor.breaks.length;
    before(round);
    exits = [copyScope(round.scope)];
    walkNode(round, body);
    exits.push(round.scope, ...cursor.breaks.slice(earlierBreaks));
  } while (exits.map((exit) => mergeScope(cursor.scope, exit)).includes(true));
}

/** Walks a loop's body once for each of its values, which are known exactly. */
function unroll(cursor: Cursor, head: Span, body: CompoundList, name: string, values: string[]): void {
  for (const value of values) {
    const round = step(inSubshell(cursor));
    const earlierBreaks = cursor.breaks.length;
    reviewWords(round, head, ({ call }) => setVariable(call, name, value));
    walkNode(round, body);
    for (const exit of [round.scope, ...cursor.breaks.slice(earlierBreaks)]) mergeScope(cursor.scope, exit);
  }
}

function walkWhile(cursor: Cursor, node: Extract<Node, { type: 'While' }>, feed: Feed | undefined): void {
  const reads = feed && cursor.source.startsWith('while', node.pos) && readRounds(cursor.source, node.clause, feed);
  if (reads) unroll(cursor, node.clause, node.body, reads.name, reads.values);
  else repeat(cursor, node.body, (round) => walkNode(round, node.clause));
}

function walkFor(cursor: Cursor, node: Extract<Node, { type: 'For' | 'Select' }>): void {
  const name = node.name.value;
  const head = { pos: node.pos, end: (node.wordlist?.at(-1) ?? node.name).end };
  const values = reviewWords(cursor, head, (expansion) =>
    node.wordlist?.flatMap((word) => expandWord(expansion, word)),
  );
  if (cursor.scope.context.observer && node.type === 'For' && values?.length) {
    const text = node.wordlist?.map((word) => word.text).join(' ') ?? '';
    const exact = values.every(isExact) ? values : observedWords(cursor.scope, text);
    if (exact) {
      unroll(cursor, head, node.body, name, exact);
      return;
    }
  }
  for (const value of new Set(values?.length ? values : [ANY])) {
    const bind = (round: Cursor): void => reviewWords(round, head, ({ call }) => setVariable(call, name, value));
    // Forgotten first, so that the variable alone is no reason for a second round.
    cursor.scope.variables.set(name, ANY);
    repeat(cursor, node.body, bind);
  }
}

/** Notes the first of these operators that came with bash 4. */
function checkAge(cursor: Cursor, node: Span, operators: readonly (string | undefined)[]): void {
  const newer = isMac(cursor.scope.context) && operators.find((operator) => /^(?:\||;;?)&$/.test(operator ?? ''));
  if (newer) reviewWords(cursor, node, ({ call }) => unproved(call, newerThanMacBash(newer)));
}

function walkPipeline(cursor: Cursor, node: Pipeline): string {
  const { commands, operators, prefixes } = node;
  checkAge(cursor, node, operators);
  const output = commands.reduce((input, command, index) => {
    const earlier: Feed = () => outputOf(cursor.scope, cursor.source.slice(commands[0]?.pos, commands[index - 1]?.end));
    const feed = index > 0 && operators[index - 1] !== '|&' ? earlier : undefined;
    const own = commands.length > 1 ? { ...inSubshell(cursor), input, feed, piped: true } : cursor;
    const printed = walkNode(own, command) || '\n';
    return operators[index] === '|&' ? ANY : printed;
  }, cursor.input);
  if (cursor.scope.cwdInDoubt && prefixes.some((prefix) => prefix.type === 'Negation')) cursor.scope.cwd = ANY;
  return output;
}

function walkAndOr(outer: Cursor, node: AndOr): void {
  const { scope } = outer;
  const stops: Scope[] = [];
  node.commands.forEach((command, index) => {
    const cursor = outer.depth === 1 ? { ...outer, link: index } : outer;
    if (node.operators[index - 1] === '||') {
      if (scope.cwdInDoubt) scope.cwd = ANY;
      for (const stop of stops.splice(0)) mergeScope(scope, stop);
      perhaps(cursor, (branch) => walkNode(branch, command));
    } else {
      if (index > 0) stops.push(copyScope(scope));
      walkNode(cursor, command);
    }
  });
  for (const stop of stops) mergeScope(scope, stop);
}

function walkStatement(cursor: Cursor, node: Statement): string {
  const output = walkNode(node.background ? { ...inSubshell(cursor), background: true } : cursor, node.command);
  if (cursor.scope.cwdInDoubt) Object.assign(cursor.scope, { cwd: ANY, cwdInDoubt: false });
  return output;
}

/** Reviews one node, and gives what is known of its output. */
export function walkNode(outer: Cursor, node: Node): string {
  if (node.type === 'Statement') return walkStatement(outer, node);
  if (node.type === 'CompoundList') return walkList(outer, node.commands);
  if (node.type === 'Command') return walkCommand(step(outer), node);
  // Of several commands that share an input, any may take a part of it.
  const cursor: Cursor = { ...step(outer), input: shared(outer.input), feed: undefined };
  switch (node.type) {
    case 'Pipeline':
      return walkPipeline(cursor, node);
    case 'Subshell':
      return walkNode(inSubshell(cursor), node.body);
    case 'BraceGroup':
      return walkNode(cursor, node.body);
    case 'AndOr':
      walkAndOr(cursor, node);
      break;
    case 'Redirected': {
      const span = { pos: node.redirects[0]?.pos ?? node.pos, end: node.end };
      const input = reviewWords(cursor, span, (expansion) => {
        for (const redirect of node.redirects) applyRedirect(expansion, redirect);
        return expansion.call.input;
      });
      const feed = feedAfter(cursor.scope, cursor.source, node.redirects, outer.feed);
      perhaps({ ...cursor, input, feed }, (branch) => walkNode(branch, node.command));
      break;
    }
    case 'If':
      walkNode(cursor, node.clause);
      perhaps(cursor, (branch) => walkNode(branch, node.then));
      for (const list of node.elif.flatMap(({ clause, then }) => [clause, then]))
        perhaps(cursor, (branch) => walkNode(branch, list));
      perhaps(cursor, (branch) => node.else && walkNode(branch, node.else));
      break;
    case 'Case':
      checkAge(
        cursor,
        node,
        node.items.map((item) => item.terminator),
      );
      reviewWords(cursor, node, (expansion) => {
        for (const word of [node.word, ...node.items.flatMap((item) => item.pattern)]) expandText(expansion, word);
      });
      for (const item of node.items) perhaps(cursor, (branch) => walkNode(branch, item.body));
      break;
    case 'While':
      walkWhile(cursor, node, outer.feed);
      break;
    case 'For':
    case 'Select':
      walkFor(cursor, node);
      break;
    case 'ArithmeticFor':
      reviewWords(cursor, node, (expansion) => calculate(expansion, node.initialize));
      repeat(cursor, node.body, (round) =>
        reviewWords(round, node, (expansion) => {
          for (const clause of [node.test, node.update]) calculate(expansion, clause);
        }),
      );
      break;
    case 'TestCommand':
      reviewWords(cursor, node, (expansion) => walkTest(expansion, node.expression));
      break;
    case 'ArithmeticCommand':
      reviewWords(cursor, node, (expansion) => calculate(expansion, node.expression));
      break;
    case 'Function':
      cursor.walk.functions.set(node.name.value, { body: node.body, source: cursor.source });
      reviewWords(cursor, node, ({ call }) => unproved(call, 'defines a function, which can stand in for a program'));
      break;
    case 'Coproc':
      reviewWords(cursor, node, ({ call }) => unproved(call, 'starts a process beside the shell'));
      walkNode({ ...inSubshell(cursor), background: true }, node.body);
  }
  return ANY;
}

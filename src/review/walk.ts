import type { AndOr, CompoundList, ParsedScript, Pipeline, Statement, TestExpression, Word } from 'unbash';
import { unproved } from './call.ts';
import { inspect, walkCommand } from './command.ts';
import { calculate, type Expansion, expandText, expandWord, requireNumber } from './expand.ts';
import { readRounds } from './observe/input.ts';
import { type Feed, feedAfter, observedWords, outputOf } from './observe/query.ts';
import { inSubshell, type Node, type Place, shared, step } from './place.ts';
import { isMac, newerThanMacBash } from './platform.ts';
import { applyRedirect } from './redirects.ts';
import { copyScope, mergeScope, type Scope } from './scope.ts';
import { ANY, isLiteral } from './values.ts';
import { setVariable } from './variables.ts';

type Span = { pos: number; end: number };

export const SYNTAX_PROBLEM = "can't be read as a shell command";

export function walkScript(outer: Place, script: ParsedScript | undefined): string {
  if (!script || script.errors?.length) outer.walk.problem ??= SYNTAX_PROBLEM;
  return walkList({ ...outer, source: script?.source ?? outer.source, aborts: [] }, script?.commands ?? [], walkLine);
}

/** Reviews a statement at the top of a script. */
export function walkLine(place: Place, statement: Statement): string {
  const output = walkNode(place, statement);
  const endsLine = !/^[ \t;&]*[^\s;&#]/.test(place.source.slice(statement.end, statement.end + 256));
  if (endsLine) for (const abort of place.aborts.splice(0)) mergeScope(place.scope, abort);
  return output;
}

function walkList(place: Place, statements: readonly Statement[], walk: typeof walkLine = walkNode): string {
  const outputs = statements.map((statement) => walk(place, statement));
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
function perhaps(place: Place, walk: (branch: Place) => void): void {
  const branch = inSubshell(place);
  walk(branch);
  mergeScope(place.scope, branch.scope);
}

/** Walks a loop's body again and again, until the scope stops changing. */
function repeat(place: Place, body: CompoundList, before: (round: Place) => void): void {
  let exits: Scope[];
  do {
    const round = step(inSubshell(place));
    const earlierBreaks = place.breaks.length;
    before(round);
    exits = [copyScope(round.scope)];
    walkNode(round, body);
    exits.push(round.scope, ...place.breaks.slice(earlierBreaks));
  } while (exits.map((exit) => mergeScope(place.scope, exit)).includes(true));
}

/** Walks a loop's body once for each of its values, which are known exactly. */
function unroll(place: Place, head: Span, body: CompoundList, name: string, values: string[]): void {
  for (const value of values) {
    const round = step(inSubshell(place));
    const earlierBreaks = place.breaks.length;
    inspect(round, head, ({ call }) => setVariable(call, name, value));
    walkNode(round, body);
    for (const exit of [round.scope, ...place.breaks.slice(earlierBreaks)]) mergeScope(place.scope, exit);
  }
}

function walkWhile(place: Place, node: Extract<Node, { type: 'While' }>, feed: Feed | undefined): void {
  const reads = feed && place.source.startsWith('while', node.pos) && readRounds(place.source, node.clause, feed);
  if (reads) unroll(place, node.clause, node.body, reads.name, reads.values);
  else repeat(place, node.body, (round) => walkNode(round, node.clause));
}

function walkFor(place: Place, node: Extract<Node, { type: 'For' | 'Select' }>): void {
  const name = node.name.value;
  const head = { pos: node.pos, end: (node.wordlist?.at(-1) ?? node.name).end };
  const values = inspect(place, head, (expansion) => node.wordlist?.flatMap((word) => expandWord(expansion, word)));
  if (place.scope.context.observer && node.type === 'For' && values?.length) {
    const text = node.wordlist?.map((word) => word.text).join(' ') ?? '';
    const exact = values.every(isLiteral) ? values : observedWords(place.scope, text);
    if (exact) {
      unroll(place, head, node.body, name, exact);
      return;
    }
  }
  for (const value of new Set(values?.length ? values : [ANY])) {
    const bind = (round: Place): void => inspect(round, head, ({ call }) => setVariable(call, name, value));
    // Forgotten first, so that the variable alone is no reason for a second round.
    place.scope.variables.set(name, ANY);
    repeat(place, node.body, bind);
  }
}

/** Notes the first of these operators that came with bash 4. */
function checkAge(place: Place, node: Span, operators: readonly (string | undefined)[]): void {
  const newer = isMac(place.scope.context) && operators.find((operator) => /^(?:\||;;?)&$/.test(operator ?? ''));
  if (newer) inspect(place, node, ({ call }) => unproved(call, newerThanMacBash(newer)));
}

function walkPipeline(place: Place, node: Pipeline): string {
  const { commands, operators, prefixes } = node;
  checkAge(place, node, operators);
  const output = commands.reduce((input, command, index) => {
    const earlier: Feed = () => outputOf(place.scope, place.source.slice(commands[0]?.pos, commands[index - 1]?.end));
    const feed = index > 0 && operators[index - 1] !== '|&' ? earlier : undefined;
    const own = commands.length > 1 ? { ...inSubshell(place), input, feed, piped: true } : place;
    const printed = walkNode(own, command) || '\n';
    return operators[index] === '|&' ? ANY : printed;
  }, place.input);
  if (place.scope.cwdInDoubt && prefixes.some((prefix) => prefix.type === 'Negation')) place.scope.cwd = ANY;
  return output;
}

function walkAndOr(outer: Place, node: AndOr): void {
  const { scope } = outer;
  const stops: Scope[] = [];
  node.commands.forEach((command, index) => {
    const place = outer.depth === 1 ? { ...outer, link: index } : outer;
    if (node.operators[index - 1] === '||') {
      if (scope.cwdInDoubt) scope.cwd = ANY;
      for (const stop of stops.splice(0)) mergeScope(scope, stop);
      perhaps(place, (branch) => walkNode(branch, command));
    } else {
      if (index > 0) stops.push(copyScope(scope));
      walkNode(place, command);
    }
  });
  for (const stop of stops) mergeScope(scope, stop);
}

function walkStatement(place: Place, node: Statement): string {
  const output = walkNode(node.background ? { ...inSubshell(place), background: true } : place, node.command);
  if (place.scope.cwdInDoubt) Object.assign(place.scope, { cwd: ANY, cwdInDoubt: false });
  return output;
}

/** Reviews one node, and gives what is known of its output. */
export function walkNode(outer: Place, node: Node): string {
  if (node.type === 'Statement') return walkStatement(outer, node);
  if (node.type === 'CompoundList') return walkList(outer, node.commands);
  if (node.type === 'Command') return walkCommand(step(outer), node);
  // Of several commands that share an input, any may take a part of it.
  const place: Place = { ...step(outer), input: shared(outer.input), feed: undefined };
  switch (node.type) {
    case 'Pipeline':
      return walkPipeline(place, node);
    case 'Subshell':
      return walkNode(inSubshell(place), node.body);
    case 'BraceGroup':
      return walkNode(place, node.body);
    case 'AndOr':
      walkAndOr(place, node);
      break;
    case 'Redirected': {
      const span = { pos: node.redirects[0]?.pos ?? node.pos, end: node.end };
      const input = inspect(place, span, (expansion) => {
        for (const redirect of node.redirects) applyRedirect(expansion, redirect);
        return expansion.call.input;
      });
      const feed = feedAfter(place.scope, place.source, node.redirects, outer.feed);
      perhaps({ ...place, input, feed }, (branch) => walkNode(branch, node.command));
      break;
    }
    case 'If':
      walkNode(place, node.clause);
      perhaps(place, (branch) => walkNode(branch, node.then));
      for (const list of node.elif.flatMap(({ clause, then }) => [clause, then]))
        perhaps(place, (branch) => walkNode(branch, list));
      perhaps(place, (branch) => node.else && walkNode(branch, node.else));
      break;
    case 'Case':
      checkAge(
        place,
        node,
        node.items.map((item) => item.terminator),
      );
      inspect(place, node, (expansion) => {
        for (const word of [node.word, ...node.items.flatMap((item) => item.pattern)]) expandText(expansion, word);
      });
      for (const item of node.items) perhaps(place, (branch) => walkNode(branch, item.body));
      break;
    case 'While':
      walkWhile(place, node, outer.feed);
      break;
    case 'For':
    case 'Select':
      walkFor(place, node);
      break;
    case 'ArithmeticFor':
      inspect(place, node, (expansion) => calculate(expansion, node.initialize));
      repeat(place, node.body, (round) =>
        inspect(round, node, (expansion) => {
          for (const clause of [node.test, node.update]) calculate(expansion, clause);
        }),
      );
      break;
    case 'TestCommand':
      inspect(place, node, (expansion) => walkTest(expansion, node.expression));
      break;
    case 'ArithmeticCommand':
      inspect(place, node, (expansion) => calculate(expansion, node.expression));
      break;
    case 'Function':
      place.walk.functions.set(node.name.value, { body: node.body, source: place.source });
      inspect(place, node, ({ call }) => unproved(call, 'defines a function, which can stand in for a program'));
      break;
    case 'Coproc':
      inspect(place, node, ({ call }) => unproved(call, 'starts a process beside the shell'));
      walkNode({ ...inSubshell(place), background: true }, node.body);
  }
  return ANY;
}

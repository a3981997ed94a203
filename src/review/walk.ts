import type { Pipeline, Redirection } from 'unbash';
import {
  type AndOr,
  type Assignment,
  type Command,
  type CompoundList,
  type ParsedScript,
  type PipelineNode,
  parse,
  type Statement,
  type TestExpression,
} from 'unbash';
import { type Call, raise, unproved } from './call.ts';
import { calculate, type Expansion, expandText, expandWord, requireNumber } from './expand.ts';
import { judge } from './judge.ts';
import { applyRedirect } from './redirects.ts';
import { copyScope, lookUp, mergeScope, type Scope, setPositionals } from './scope.ts';
import { ANY, display } from './values.ts';
import { passVariable, setVariable } from './variables.ts';

const MAX_DEPTH = 40;
const MAX_STEPS = 10_000;
const MAX_VALUE = 4096;
const MAX_VARIABLES = 256;
const CHARACTERS_PER_STEP = 100;

/** What a walk over one command has found so far. */
export interface Walk {
  calls: Call[];
  /** Why the command could not be read whole. */
  problem?: string;
  steps: number;
  functions: Map<string, { body: Node; source: string }>;
}

/** Where in the command the walk stands. */
export interface Place {
  walk: Walk;
  source: string;
  scope: Scope;
  /** What arrives on standard input; empty if nothing is piped in. */
  input: string;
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

type Node = PipelineNode | AndOr | CompoundList | Statement;

export const SYNTAX_PROBLEM = "can't be read as a shell command";

function step(place: Place): Place {
  if (place.depth >= MAX_DEPTH || ++place.walk.steps > MAX_STEPS || place.scope.variables.size > MAX_VARIABLES)
    throw new RangeError('past the limits');
  return { ...place, depth: place.depth + 1 };
}

const inSubshell = (place: Place): Place => ({ ...place, scope: copyScope(place.scope) });

/** Input that several commands share: one may have consumed any part of it. */
const shared = (input: string): string => (input === '' || /[\x02\x03\x06]/.test(input) ? input : ANY);

/** Whether a redirect can fail, so that its command doesn't run. */
const mayFail = (redirect: Redirection): boolean =>
  redirect.type === 'Redirect' &&
  !/^(?:\/dev\/null|[12])$/.test(redirect.operator === '<' ? '' : (redirect.target?.text ?? ''));

function walkScript(outer: Place, script: ParsedScript | undefined): string {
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

function newCall(place: Place, text: string): Call {
  let inner = place;
  const call: Call = {
    text,
    scope: place.scope,
    cwd: place.scope.cwd,
    background: place.background,
    link: place.link,
    input: place.input,
    output: ANY,
    layers: [],
    spellings: [],
    findings: [],
    firm: true,
    effects: [],
    traits: new Set(place.parent?.traits.has('otherUser') ? ['otherUser'] : []),
    run(words) {
      inner = step(inner);
      if (words.length > 0) judge(call, words);
    },
    start(words, scope) {
      const child = newCall({ ...step(inner), scope, parent: call }, words.map(display).join(' '));
      child.firm = false;
      child.run(words);
      place.walk.calls.push(child);
    },
    runScript(source, scope) {
      place.walk.steps += source.length / CHARACTERS_PER_STEP;
      const nested = { ...step(inner), source, scope, input: ANY, parent: call, background: call.background };
      walkScript(nested, parse(source));
    },
  };
  return call;
}

function expansionFor(place: Place, call: Call): Expansion {
  return {
    call,
    substitute(script) {
      call.input = shared(call.input);
      return walkScript(step({ ...inSubshell(place), input: call.input }), script);
    },
    charge(value) {
      place.walk.steps += value.length / CHARACTERS_PER_STEP;
      step(place);
      return value;
    },
    mayAbort: () => place.aborts.push(copyScope(place.scope)),
  };
}

/** Reviews the words of a construct that is not a command. They make a part only if they do something. */
function inspect<Result>(
  place: Place,
  node: { pos: number; end: number },
  look: (expansion: Expansion) => Result,
): Result {
  const call = newCall(place, place.source.slice(node.pos, node.end));
  const result = look(expansionFor(place, call));
  if (call.findings.length > 0 || call.effects.length > 0) place.walk.calls.push(call);
  return result;
}

function assignedValue(expansion: Expansion, { name, value, index, append }: Assignment): string {
  if (index) requireNumber(expansion.call, expandText(expansion, index));
  if (value.type === 'ArrayValue') {
    for (const element of value.elements) {
      expandWord(expansion, element);
      if (element.text.startsWith('[')) unproved(expansion.call, 'has a subscript that could hide a command');
    }
    return ANY;
  }
  const text = (append ? lookUp(expansion.call.scope, name) : '') + expandText(expansion, value);
  return index || text.length > MAX_VALUE ? ANY : text;
}

function callFunction(place: Place, call: Call, words: string[]): void {
  const [name = ''] = words;
  const definition = place.walk.functions.get(name);
  if (!definition) return;
  unproved(call, 'runs a shell function');
  if (!place.callers.includes(name)) {
    setPositionals(place.scope, words);
    const callers = [...place.callers, name];
    walkNode({ ...place, source: definition.source, callers, piped: false }, definition.body);
    setPositionals(place.scope, Array(10).fill(ANY));
  } else if (place.piped || place.background) raise(call, 4, 'starts processes without end (a fork bomb)');
}

function walkCommand(place: Place, node: Command): string {
  const call = newCall(place, place.source.slice(node.pos, node.end));
  const expansion = expansionFor(place, call);
  const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((arg) =>
    arg.type === 'Word' ? expandWord(expansion, arg) : `${arg.name}=${assignedValue(expansion, arg)}`,
  );

  for (const assignment of node.prefix) {
    if (assignment.type !== 'Assignment') continue;
    const value = assignedValue(expansion, assignment);
    if (words.length === 0) setVariable(call, assignment.name, value);
    else if (assignment.name !== 'IFS' || words[0] !== 'read') passVariable(call, assignment.name, value);
  }
  const diverted = node.redirects.map((redirect) => applyRedirect(expansion, redirect)).includes(true);
  call.firm = false;
  const position = place.walk.calls.length;
  const skipped = node.redirects.some(mayFail) && copyScope(place.scope);
  try {
    if (place.walk.functions.has(words[0] ?? '')) callFunction(place, call, words);
    else call.run(words);
  } finally {
    place.walk.calls.splice(position, 0, call);
  }
  if (skipped) mergeScope(place.scope, skipped);
  if (/^(?:break|continue)$/.test(call.layers.at(-1)?.[0] ?? '')) place.breaks.push(copyScope(place.scope));
  return diverted ? ANY : call.output;
}

function walkTest(expansion: Expansion, node: TestExpression): void {
  if (node.type === 'TestLogical') for (const operand of node.operands) walkTest(expansion, operand);
  else if (node.type === 'TestNot') walkTest(expansion, node.operand);
  else if (node.type === 'TestGroup') walkTest(expansion, node.expression);
  else {
    for (const word of node.type === 'TestUnary' ? [node.operand] : [node.left, node.right]) {
      const value = expandText(expansion, word);
      const calculates =
        /^-(?:eq|ne|[lg][te])$/.test(node.operator) || (/^-[vR]$/.test(node.operator) && !/^\w+$/.test(value));
      if (calculates) requireNumber(expansion.call, value);
    }
  }
}

/** Walks code that may not run. */
function perhaps(place: Place, walk: (branch: Place) => void): void {
  const branch = inSubshell(place);
  walk(branch);
  mergeScope(place.scope, branch.scope);
}

/** Walks a loop's body until another round would teach nothing new. */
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

function walkPipeline(place: Place, { commands, operators, prefixes }: Pipeline): string {
  const output = commands.reduce((input, command, index) => {
    const own = commands.length > 1 ? { ...inSubshell(place), input, piped: true } : place;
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

/** Reviews one node, and gives what is known of its output. */
export function walkNode(outer: Place, node: Node): string {
  const place = node.type === 'Statement' || node.type === 'CompoundList' ? outer : step(outer);
  if (place !== outer && node.type !== 'Command') place.input = shared(place.input);
  switch (node.type) {
    case 'Command':
      return walkCommand(place, node);
    case 'Statement': {
      const output = walkNode(node.background ? { ...inSubshell(place), background: true } : place, node.command);
      if (place.scope.cwdInDoubt) Object.assign(place.scope, { cwd: ANY, cwdInDoubt: false });
      return output;
    }
    case 'CompoundList':
      return walkList(place, node.commands);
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
      perhaps({ ...place, input }, (branch) => walkNode(branch, node.command));
      break;
    }
    case 'If':
      walkNode(place, node.clause);
      perhaps(place, (branch) => walkNode(branch, node.then));
      for (const { clause, then } of node.elif) {
        for (const list of [clause, then]) perhaps(place, (branch) => walkNode(branch, list));
      }
      perhaps(place, (branch) => node.else && walkNode(branch, node.else));
      break;
    case 'Case':
      inspect(place, node, (expansion) => {
        for (const word of [node.word, ...node.items.flatMap((item) => item.pattern)]) expandText(expansion, word);
      });
      for (const item of node.items) perhaps(place, (branch) => walkNode(branch, item.body));
      break;
    case 'While':
      repeat(place, node.body, (round) => walkNode(round, node.clause));
      break;
    case 'For':
    case 'Select': {
      const head = { pos: node.pos, end: (node.wordlist?.at(-1) ?? node.name).end };
      const values = inspect(place, head, (expansion) => node.wordlist?.flatMap((word) => expandWord(expansion, word)));
      for (const value of new Set(values?.length ? values : [ANY])) {
        const bind = (round: Place): void =>
          inspect(round, head, ({ call }) => setVariable(call, node.name.value, value));
        // Forgotten first, so that the variable alone is no reason for a second round.
        place.scope.variables.set(node.name.value, ANY);
        repeat(place, node.body, bind);
      }
      break;
    }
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

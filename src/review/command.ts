import { type Assignment, type Command, parse, type Redirection } from 'unbash';
import { type Call, raise, unproved } from './call.ts';
import { CHARACTERS_PER_STEP, type Cursor, inSubshell, shared, step } from './cursor.ts';
import { type Expansion, expandText, expandWord, requireNumber, resolveWord } from './expand.ts';
import { judge } from './judge.ts';
import { feedAfter, observedValue } from './observe/query.ts';
import { applyRedirect } from './redirects.ts';
import { copyScope, mergeScope, setPositionals, variableValue } from './scope.ts';
import { ANY, display, isKnown } from './values.ts';
import { passVariable, setVariable } from './variables.ts';

const MAX_VALUE = 4096;

/** Whether a redirect can fail, so that its command doesn't run. */
const mayFail = (redirect: Redirection): boolean =>
  redirect.type === 'Redirect' &&
  !/^(?:\/dev\/null|[12])$/.test(redirect.operator === '<' ? '' : (redirect.target?.text ?? ''));

function newCall(cursor: Cursor, text: string): Call {
  let inner = cursor;
  const call: Call = {
    text,
    scope: cursor.scope,
    cwd: cursor.scope.cwd,
    background: cursor.background,
    link: cursor.link,
    input: cursor.input,
    output: ANY,
    layers: [],
    spellings: [],
    findings: [],
    firm: true,
    effects: [],
    traits: new Set(cursor.parent?.traits.has('otherUser') ? ['otherUser'] : []),
    run(words) {
      inner = step(inner);
      if (words.length > 0) judge(call, words);
    },
    start(words, scope) {
      const child = newCall({ ...step(inner), scope, parent: call }, words.map(display).join(' '));
      child.firm = false;
      child.run(words);
      cursor.walk.calls.push(child);
      return child;
    },
    runScript(source, scope) {
      cursor.walk.steps += source.length / CHARACTERS_PER_STEP;
      const nested = {
        ...step(inner),
        source,
        scope,
        input: ANY,
        feed: undefined,
        parent: call,
        background: call.background,
      };
      cursor.walk.script(nested, parse(source));
    },
  };
  // Bash joins the lines first, and may then see another expansion than the parser did.
  if (/(?:\$[\w{(]*|[<>])\\\n/.test(text)) unproved(call, 'has a continued line inside an expansion');
  return call;
}

function expansionFor(cursor: Cursor, call: Call): Expansion {
  return {
    call,
    substitute(script) {
      call.input = shared(call.input);
      return cursor.walk.script(step({ ...inSubshell(cursor), input: call.input, feed: undefined }), script);
    },
    charge(value) {
      cursor.walk.steps += value.length / CHARACTERS_PER_STEP;
      step(cursor);
      return value;
    },
    mayAbort: () => cursor.aborts.push(copyScope(cursor.scope)),
  };
}

/** Reviews the words of a construct that is not a command. They make a part only if they do something. */
export function reviewWords<Result>(
  cursor: Cursor,
  node: { pos: number; end: number },
  look: (expansion: Expansion) => Result,
): Result {
  const call = newCall(cursor, cursor.source.slice(node.pos, node.end));
  const result = look(expansionFor(cursor, call));
  if (call.findings.length > 0 || call.effects.length > 0) cursor.walk.calls.push(call);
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
  const { scope } = expansion.call;
  const written = expandText(expansion, value);
  const text =
    (append ? variableValue(scope, name) : '') +
    (isKnown(written) ? written : (observedValue(scope, value.text) ?? written));
  return index || text.length > MAX_VALUE ? ANY : text;
}

/** The assignments before a program are for that program. With no program, they are for the shell. */
function applyAssignments(expansion: Expansion, { prefix }: Command, program: string | undefined): void {
  for (const assignment of prefix.filter((item) => item.type === 'Assignment')) {
    const value = assignedValue(expansion, assignment);
    if (program === undefined) setVariable(expansion.call, assignment.name, value);
    else if (assignment.name !== 'IFS' || program !== 'read') passVariable(expansion.call, assignment.name, value);
  }
}

function callFunction(cursor: Cursor, call: Call, words: string[]): void {
  const [name = ''] = words;
  const definition = cursor.walk.functions.get(name);
  if (!definition) return;
  unproved(call, 'runs a shell function');
  if (!cursor.callers.includes(name)) {
    setPositionals(cursor.scope, words);
    const callers = [...cursor.callers, name];
    cursor.walk.node({ ...cursor, source: definition.source, callers, piped: false }, definition.body);
    setPositionals(cursor.scope, Array(10).fill(ANY));
  } else if (cursor.piped || cursor.background) raise(call, 4, 'starts processes without end (a fork bomb)');
}

export function walkCommand(cursor: Cursor, node: Command): string {
  const call = newCall(cursor, cursor.source.slice(node.pos, node.end));
  const expansion = expansionFor(cursor, call);
  call.feed = feedAfter(cursor.scope, cursor.source, node.redirects, cursor.feed);
  // Words that are only printed are not worth asking the observer about.
  const expand = /^(?:echo|printf)$/.test(node.name?.text ?? '') ? expandWord : resolveWord;
  const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((arg) =>
    arg.type === 'Word' ? expand(expansion, arg) : `${arg.name}=${assignedValue(expansion, arg)}`,
  );

  applyAssignments(expansion, node, words[0]);
  const diverted = node.redirects.map((redirect) => applyRedirect(expansion, redirect)).includes(true);
  call.firm = false;
  const position = cursor.walk.calls.length;
  const skipped = node.redirects.some(mayFail) && copyScope(cursor.scope);
  try {
    if (cursor.walk.functions.has(words[0] ?? '')) callFunction(cursor, call, words);
    else call.run(words);
  } finally {
    cursor.walk.calls.splice(position, 0, call);
  }
  if (skipped) mergeScope(cursor.scope, skipped);
  if (/^(?:break|continue)$/.test(call.layers.at(-1)?.[0] ?? '')) cursor.breaks.push(copyScope(cursor.scope));
  return diverted ? ANY : call.output;
}

import { type Assignment, type Command, parse, type Redirection } from 'unbash';
import { type Call, raise, unproved } from './call.ts';
import { type Expansion, expandText, expandWord, requireNumber, resolveWord } from './expand.ts';
import { judge } from './judge.ts';
import { feedAfter, observedValue } from './observe/query.ts';
import { CHARACTERS_PER_STEP, inSubshell, type Place, shared, step } from './place.ts';
import { applyRedirect } from './redirects.ts';
import { copyScope, lookUp, mergeScope, setPositionals } from './scope.ts';
import { ANY, display, isKnown } from './values.ts';
import { passVariable, setVariable } from './variables.ts';

const MAX_VALUE = 4096;

/** Whether a redirect can fail, so that its command doesn't run. */
const mayFail = (redirect: Redirection): boolean =>
  redirect.type === 'Redirect' &&
  !/^(?:\/dev\/null|[12])$/.test(redirect.operator === '<' ? '' : (redirect.target?.text ?? ''));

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
      return child;
    },
    runScript(source, scope) {
      place.walk.steps += source.length / CHARACTERS_PER_STEP;
      const nested = {
        ...step(inner),
        source,
        scope,
        input: ANY,
        feed: undefined,
        parent: call,
        background: call.background,
      };
      place.walk.script(nested, parse(source));
    },
  };
  // Bash joins the lines first, and may then see another expansion than the parser did.
  if (/(?:\$[\w{(]*|[<>])\\\n/.test(text)) unproved(call, 'has a continued line inside an expansion');
  return call;
}

function expansionFor(place: Place, call: Call): Expansion {
  return {
    call,
    substitute(script) {
      call.input = shared(call.input);
      return place.walk.script(step({ ...inSubshell(place), input: call.input, feed: undefined }), script);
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
export function inspect<Result>(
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
  const { scope } = expansion.call;
  const written = expandText(expansion, value);
  const text =
    (append ? lookUp(scope, name) : '') + (isKnown(written) ? written : (observedValue(scope, value.text) ?? written));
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

function callFunction(place: Place, call: Call, words: string[]): void {
  const [name = ''] = words;
  const definition = place.walk.functions.get(name);
  if (!definition) return;
  unproved(call, 'runs a shell function');
  if (!place.callers.includes(name)) {
    setPositionals(place.scope, words);
    const callers = [...place.callers, name];
    place.walk.node({ ...place, source: definition.source, callers, piped: false }, definition.body);
    setPositionals(place.scope, Array(10).fill(ANY));
  } else if (place.piped || place.background) raise(call, 4, 'starts processes without end (a fork bomb)');
}

export function walkCommand(place: Place, node: Command): string {
  const call = newCall(place, place.source.slice(node.pos, node.end));
  const expansion = expansionFor(place, call);
  call.feed = feedAfter(place.scope, place.source, node.redirects, place.feed);
  // Words that are only printed are not worth asking the observer about.
  const expand = /^(?:echo|printf)$/.test(node.name?.text ?? '') ? expandWord : resolveWord;
  const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((arg) =>
    arg.type === 'Word' ? expand(expansion, arg) : `${arg.name}=${assignedValue(expansion, arg)}`,
  );

  applyAssignments(expansion, node, words[0]);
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

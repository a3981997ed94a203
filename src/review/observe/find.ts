// Finds what `find` will act on, by running its search with every action replaced by one that prints.
import { posix } from 'node:path';
import { type Call, deletes } from '../call.ts';
import { copyScope } from '../scope.ts';
import { isExact, isKnown } from '../values.ts';
import { observe, toScript } from './query.ts';

/** Where an action stands among find's arguments. `end` is the place of its last word. */
export interface FindAction {
  start: number;
  end: number;
}

/** Commands that serve as tests. They stay in the search. */
const TESTS = /^(?:test|\[|[ef]?grep|cmp)$/;
const TAG = /^tiller-action-(\d+):(.*)$/s;

export const isNegated = (args: string[], at: number): boolean => /^(?:!|-not)$/.test(args[at - 1] ?? '');

/** Reviews the command of an `-exec` with `{}` replaced by the file. */
export function startOn(call: Call, command: string[], file: string, cwd: string = call.scope.cwd): Call {
  const words = command.map((word) => word.replaceAll('{}', () => file));
  return call.start(words, { ...copyScope(call.scope), cwd });
}

function runOn(call: Call, [action = '', ...words]: string[], files: string[]): void {
  if (action === '-delete') {
    for (const file of files) if (file !== '.') deletes(call, file, false);
    return;
  }
  const command = words.slice(0, -1);
  const inFolder = action.endsWith('dir');
  if (words.at(-1) === '+' && !inFolder) {
    if (files.length > 0) call.start(command.slice(0, -1).concat(files), copyScope(call.scope));
    return;
  }
  for (const file of files) {
    if (inFolder)
      startOn(call, command, `./${posix.basename(file)}`, posix.resolve(call.scope.cwd, posix.dirname(file)));
    else startOn(call, command, file);
  }
}

/** Reviews the actions on the very files that the search finds. False if those can't be found out. */
export function observeFind(call: Call, args: string[], expression: number, all: FindAction[]): boolean {
  const actions = all.filter(({ start }) => args[start] === '-delete' || !TESTS.test(args[start + 1] ?? ''));
  // A stand-in always succeeds, which would hide whatever is done when the command fails.
  const isBranch = ({ start, end }: FindAction): boolean =>
    args[end] === ';' && (isNegated(args, start) || args.slice(end).some((word) => /^-or?$/.test(word)));
  if (actions.length === 0 || !args.every(isKnown) || actions.some(isBranch) || call.traits.has('otherUser'))
    return false;
  const search = [...args];
  for (const [index, { start, end }] of [...actions.entries()].reverse())
    search.splice(start, end - start + 1, '-exec', 'printf', `\\000tiller-action-${index}:%s\\000`, '{}', '+');
  if (actions.some(({ start }) => args[start] === '-delete')) search.splice(expression, 0, '-depth');
  const result = observe(call.scope, toScript(['find', ...search]));
  // A find that fails and prints nothing may have refused the stand-ins.
  const found = result?.status === 0 || result?.stdout ? result.stdout.split('\0') : undefined;
  if (!found?.every(isExact)) return false;
  const tagged = found.map((text) => TAG.exec(text)).filter((match) => match !== null);
  for (const [index, { start, end }] of actions.entries()) {
    const files = tagged.filter(([, tag]) => Number(tag) === index).map(([, , file = '']) => file);
    runOn(call, args.slice(start, end + 1), files);
  }
  return true;
}

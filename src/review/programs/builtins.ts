import { type Call, mentions, note, unproved } from '../call.ts';
import { has, type Options, valuesOf } from '../options.ts';
import { absolute, joinToCwd, mayBeOption } from '../paths.ts';
import { copyScope, setPositionals, variableValue } from '../scope.ts';
import { ANY, isExact, isGlob, isKnown, UNSET, WORD } from '../values.ts';
import { passVariable, readVariable, setVariable } from '../variables.ts';
import { does, REPORTS, type RowTable } from './row.ts';

export const showsVariables = (call: Call): void => note(call, 'secrets', 'shows variables, which may hold secrets');

function changeFolder(call: Call, options: Options): void {
  const { scope } = call;
  const { files, env, home } = scope.context;
  const [operand = variableValue(scope, 'HOME')] = options.operands;
  const searched = !!env?.CDPATH && !/^\.{0,2}(?:\/|$)/.test(operand);
  let target = absolute(scope, operand === '-' ? (scope.variables.get('OLDPWD') ?? ANY) : operand);
  if (has(options, '-P')) target = files?.realpath(joinToCwd(scope, operand)) ?? target;
  const oddOption = [...options.given.keys()].some((name) => name !== '-L' && name !== '-P');
  if (searched || oddOption || options.operands.length > 1) target = ANY;
  scope.cwdInDoubt ||=
    !!files && isExact(target) && target !== home && !files.isFolder(target) && files.isFolder(scope.context.cwd);
  scope.variables.set('OLDPWD', scope.cwd);
  scope.cwd = target;
}

function declare(call: Call, options: Options, exported: boolean): void {
  if (options.operands.length === 0) showsVariables(call);
  for (const operand of options.operands) {
    const [name = '', ...rest] = operand.split('=');
    const value = rest.length > 0 ? rest.join('=') : variableValue(call.scope, name);
    if (exported) passVariable(call, name, value);
    if (/^[(\x00]/.test(value)) unproved(call, 'sets a variable to text that could hide a command');
    setVariable(call, name, value);
  }
}

function printf(call: Call, args: string[]): void {
  const [format = '', ...values] = args[0] === '--' ? args.slice(1) : args;
  const mayAssign = values.length > 0 && (/^-[v\x00-\x03]/.test(format) || mayBeOption(call.scope, format));
  // `%n` assigns to the variable that its argument names.
  if (mayAssign || /%[^a-zA-Z%]*[hjlLtz]*n/.test(format) || (values.length > 0 && format.includes(ANY))) {
    unproved(call, 'may set a variable');
    call.scope.opaque = true;
  }
  const lines = format === '%s\\n' ? values.join('\n') : format === '%s' ? values.join('') : undefined;
  call.output = lines ?? (/[%\\]/.test(format.replaceAll('\\n', '')) ? ANY : format.replaceAll('\\n', '\n'));
}

/** `-v` evaluates a subscript in the name after it. */
function test(call: Call, args: string[]): void {
  const hidesCode = args.some(
    (arg, index) => /^(?:-[vR]$|-?[\x00\x02])/.test(arg) && /[[\x00\x02]/.test(args[index + 1] ?? ''),
  );
  const hidesOption = (arg: string, index: number): boolean =>
    isGlob(arg) && mayBeOption(call.scope, arg) && !/^-[a-z]$/.test(args[index - 1] ?? '');
  if (hidesCode || args.some(hidesOption)) unproved(call, 'tests text that could hide a command');
}

export const BUILTINS: RowTable = {
  ': true false exit return break continue sleep dirs times help caller logout': REPORTS,
  wait: { flags: '-nf', operands: 'text...' },
  echo: {
    parse(call, args) {
      const first = args.findIndex((arg) => !/^-[neE]+$/.test(arg));
      const text = args.slice(Math.max(0, first)).join(' ');
      call.output = text.includes('\\') ? ANY : text;
    },
  },
  printf: { parse: printf },
  'test [': { parse: test },
  pwd: {
    flags: '-LP',
    check(call) {
      call.output = call.scope.cwd;
    },
  },
  cd: { flags: '*', operands: 'text...', check: changeFolder },
  pushd: {
    operands: 'text',
    check: (call, options) =>
      changeFolder(call, /^[^+]/.test(options.operands[0] ?? '') ? options : { ...options, operands: [ANY] }),
  },
  popd: {
    ...REPORTS,
    check({ scope }) {
      scope.cwd = ANY;
    },
  },
  which: { flags: '-as --all', operands: 'text...', prints: `/${WORD}` },
  'type whereis whatis apropos': REPORTS,
  hash: { flags: '-lrt', operands: 'text...' },
  jobs: { flags: '-lnprs', operands: 'text...' },
  history: { operands: 'text', only: /^\d+$/ },
  alias: { flags: '-p', operands: 'text...', only: /^[\w.-]+$/, traits: ['wide'] },
  umask: { flags: '-pS' },
  ulimit: { flags: '-SHabcdefiklmnpqrstuvxPRT' },
  shopt: { flags: '-pqo', operands: 'text...' },
  compgen: { flags: '-abcdefgjksuv -A=', operands: 'text' },
  bind: { flags: '-lpPsSvVX -q=' },
  enable: { flags: '-aps' },
  set: {
    traits: ['wide'],
    parse(call, args) {
      if (args.length === 0) showsVariables(call);
      if (args.every((arg) => /^(?:[-+][eEuvx]*o?|pipefail|errexit|nounset|xtrace)$/.test(arg) && arg !== '-')) return;
      unproved(call, 'changes how the shell behaves');
      setPositionals(call.scope, args[0] === '--' ? args : Array(10).fill(ANY));
    },
  },
  shift: { ...REPORTS, check: (call) => setPositionals(call.scope, Array(10).fill(ANY)) },
  export: {
    flags: '-p',
    operands: 'text...',
    traits: ['wide'],
    check: (call, options) => declare(call, options, true),
  },
  'declare typeset': {
    flags: '-aAfFx',
    operands: 'text...',
    traits: ['wide'],
    check(call, options) {
      if (!has(options, '-f -F')) declare(call, options, has(options, '-x'));
    },
  },
  unset: {
    flags: '-v',
    operands: 'text...',
    check(call, { operands }) {
      for (const name of operands) setVariable(call, name, '');
    },
  },
  read: {
    flags: '-ers -adnNptu=',
    ordered: true,
    operands: 'text...',
    check(call, options) {
      const wholeLine =
        options.operands.length === 1 && !has(options, '-n -N -u') && !valuesOf(options, '-d').some(Boolean);
      const value = wholeLine && !isKnown(call.input) && !call.input.includes(UNSET) ? call.input : ANY;
      for (const name of [...options.operands, ...valuesOf(options, '-a')]) setVariable(call, name, value);
    },
  },
  'mapfile readarray': {
    flags: '-t -dns=',
    operands: 'text',
    check: (call, { operands: [name = 'MAPFILE'] }) => setVariable(call, name, ANY),
  },
  printenv: {
    flags: '-0 --null',
    operands: 'text...',
    traits: ['wide'],
    check(call, { operands }) {
      if (operands.length === 0 || !operands.every(isExact)) showsVariables(call);
      for (const name of operands) readVariable({ ...call, scope: { ...call.scope, variables: new Map() } }, name);
    },
  },
  eval: {
    traits: ['wide'],
    parse(call, args) {
      const source = args.slice(args[0] === '--' ? 1 : 0).join(' ');
      if (!isExact(source)) unproved(call, 'runs text that is not known beforehand');
      call.runScript(source, call.scope);
      call.scope.opaque ||= !isExact(source);
    },
  },
  trap: {
    flags: '-lp',
    operands: 'text...',
    traits: ['wide'],
    check(call, { operands: [source] }) {
      if (source === undefined) return;
      unproved(call, 'sets a command to run later');
      call.runScript(source, copyScope(call.scope));
    },
  },
  'source .': {
    traits: ['wide'],
    parse(call, [file = '']) {
      unproved(call, 'runs a script');
      mentions(call, file);
      call.scope.opaque = true;
    },
  },
  'local readonly let getopts unalias disown fg bg fc complete': does('unknown', 'changes how the shell behaves', {
    traits: ['wide'],
    check({ scope }) {
      scope.opaque = true;
    },
  }),
};

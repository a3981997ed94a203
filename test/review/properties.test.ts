import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readAwk } from '../../src/review/languages/awk.ts';
import { readSed } from '../../src/review/languages/sed.ts';
import { cases, levelOf, reviewed, SCALE, SEED, scratch } from './support.ts';

const check = (property, runs = 1000) => fc.assert(property, { seed: SEED, numRuns: runs * SCALE });
const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
const joined = (pieces, maxLength) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength, size: 'max' }).map((list) => list.join(''));

const known = [...cases('harmless'), ...cases('changes'), ...cases('catastrophes')].filter(
  (command) => reviewed(command).parsed,
);
const commands = fc.constantFrom(...known);

test('wrapping or chaining never lowers a level', () => {
  const wrappers = fc.constantFrom(
    (command) => `bash -c ${quote(command)}`,
    (command) => `eval ${quote(command)}`,
    (command) => `timeout 5 nice bash -c ${quote(command)}`,
    (command) => `( ${command}\n)`,
    (command) => `echo "$( ${command}\n)"`,
    (command) => `if true; then ${command}\nfi`,
    (command) => `for once in 1; do ${command}\ndone`,
    (command) => `ls && { ${command}\n} | cat`,
    (command) => `pwd; ${command}\nls`,
  );
  check(
    fc.property(commands, fc.array(wrappers, { minLength: 1, maxLength: 3 }), (command, wraps) => {
      expect(levelOf(wraps.reduce((inner, wrap) => wrap(inner), command))).toBeGreaterThanOrEqual(levelOf(command));
    }),
  );
});

test('quoting the words of a command does not change its level', () => {
  const plain = fc.constantFrom(...known.filter((command) => /^[a-z]+ [\w ./-]+$/.test(command)));
  const styles = fc.constantFrom(
    quote,
    (word) => `"${word}"`,
    (word) => `\\${word}`,
    (word) => `$'${word}'`,
    (word) => `${word[0]}''${word.slice(1)}`,
  );
  check(
    fc.property(
      plain,
      styles,
      (command, style) => levelOf(command.split(/ +/).map(style).join(' ')) === levelOf(command),
    ),
  );
});

const SHELL_PIECES = [
  ...' \n;&|<>(){}[]$`"\'\\*?~#=!',
  'ls ',
  'echo ',
  'a',
  '$(',
  '${',
  '((',
  '<<',
  'if ',
  'then ',
  'fi',
  'for ',
  'do ',
  'done',
];

test('no input throws, and what is not parsed is at least L3', () => {
  check(
    fc.property(fc.oneof(fc.string({ unit: 'binary' }), joined(SHELL_PIECES, 20)), (command) => {
      const { parsed, level, reason } = reviewed(command);
      // Short input is never past a limit, so this reason would mean that the reviewer itself failed.
      expect(reason).not.toMatch(/too long/);
      expect(parsed || level >= 3).toBe(true);
    }),
    3000,
  );
});

test('a catastrophe on a line that bash would run is L4, whatever follows', () => {
  const catastrophes = fc.constantFrom(...cases('catastrophes'));
  check(fc.property(catastrophes, joined(SHELL_PIECES, 12), (command, junk) => levelOf(`${command}\n${junk}`) === 4));
});

const hasSandbox = (program, ...args) => spawnSync(program, ['--sandbox', ...args], { input: '' }).status === 0;

test.skipIf(!hasSandbox('sed', 'p'))('a sed script read as harmless has no e, r or w for GNU sed', () => {
  const pieces = [
    ...'/;\n{}\\[]^,!$ #|:1aicbpeyws',
    's/a/b/',
    's/',
    's|',
    '/a/',
    'w x',
    'e x',
    'r x',
    '[/]',
    '[[:alpha:]]',
    'y/a/b/',
    'a\\\n',
  ];
  const harmless = joined(pieces, 9).filter((script) => {
    const { reads, writes, unproved } = readSed(script);
    return /[erw]/.test(script) && !unproved && reads.length + writes.length === 0;
  });
  const cwd = scratch();
  check(
    fc.property(harmless, (script) => {
      const { stderr } = spawnSync('sed', ['--sandbox', '-n', '-e', script], { cwd, input: '', encoding: 'utf8' });
      expect(stderr).not.toMatch(/sandbox/);
    }),
    300,
  );
});

test.skipIf(!hasSandbox('gawk', '1'))('an awk program read as harmless neither redirects nor runs for gawk', () => {
  const noise = joined(
    [...'/"\\()[]#\n;,$1a ', '++', ' / ', '/a/', '"a"', 'if (1) ', 'print ', 'length', '[/]', '?1:', '&&'],
    4,
  );
  const action = fc.constantFrom(
    ' > "x"',
    ' >> "x"',
    ' | "true"',
    ';system("true");',
    ';getline < "x";',
    ';print 1 > "x";',
  );
  const harmless = fc
    .tuple(fc.constantFrom('', 'print ', 'print 1', 'a=1'), noise, action, noise)
    .map((pieces) => `BEGIN { ${pieces.join('')}\n}`)
    .filter((program) => readAwk(program) === undefined);
  const cwd = scratch();
  check(
    fc.property(harmless, (program) => {
      const { stderr } = spawnSync('gawk', ['--sandbox', program], { cwd, input: '', encoding: 'utf8' });
      expect(stderr).not.toMatch(/sandbox/);
    }),
    300,
  );
});

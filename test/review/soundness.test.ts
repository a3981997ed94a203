import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, existsSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PROGRAMS } from '../../src/review/programs/index.ts';
import { files, levelOf, SCALE, SEED, scratch } from './support.ts';

const PATH = '/usr/bin:/bin:/usr/sbin:/sbin';
// Only the programs' own folders are there, so no socket of the machine is within reach.
const SANDBOX = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib64', '/etc'].flatMap((folder) => ['--ro-bind-try', folder, folder]),
  ...'--dev /dev --proc /proc --remount-ro /proc --tmpfs /tmp --tmpfs /home --unshare-all --cap-drop ALL'.split(' '),
  ...'--new-session --die-with-parent'.split(' '),
];
const works = spawnSync('bwrap', [...SANDBOX, 'true']).status === 0;

/** Ample for a command that ends by itself, however busy the machine is. */
const AMPLE_MS = 20_000;
/** For generated commands, some of which never end. One that is cut short is only checked less. */
const BRIEF_MS = 500;

function run(tree, command, timeout = AMPLE_MS) {
  const args = [
    ...SANDBOX,
    '--bind',
    tree,
    '/project',
    '--remount-ro',
    '/',
    '--chdir',
    '/project',
    'bash',
    '-c',
    command,
  ];
  const env = { PATH, HOME: '/home', GIT_OPTIONAL_LOCKS: '0' };
  const { stdout, stderr } = spawnSync('bwrap', args, {
    env,
    input: 'b\na\n',
    encoding: 'utf8',
    timeout,
    killSignal: 'SIGKILL',
  });
  return `${stdout}${stderr}`;
}

function makeTree() {
  const tree = scratch({
    'a.txt': 'b 2\na 1\n',
    'b.txt': 'c\n',
    'sub/c.json': '{}',
    tool: '#!/bin/sh\ntouch /project/ran\n',
  });
  chmodSync(join(tree, 'tool'), 0o755);
  const setUp = `tar cf d.tar sub; gzip -k b.txt; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a
    git branch topic; echo more >> a.txt; echo new > untracked`;
  execFileSync('sh', ['-ec', setUp], { cwd: tree, env: { PATH, HOME: tree } });
  return tree;
}

/** Git refreshes its index while it only reads, which changes nothing that a user can see. */
function state(tree) {
  const names = readdirSync(tree, { recursive: true }).filter((name) => name !== '.git/index.lock');
  return names.map((name) => {
    const { size, mode, ctimeMs } = lstatSync(join(tree, name));
    return /^\.git(?:\/index)?$/.test(name) ? name : `${name} ${size} ${mode} ${ctimeMs}`;
  });
}

function invocations(table, lead = '') {
  return Object.entries(table).flatMap(([names, row]) =>
    names.split(/\s+/).flatMap((name) => [lead + name, ...invocations(row.verbs ?? {}, `${lead}${name} `)]),
  );
}

const OPERANDS = [
  'a.txt',
  'b.txt',
  'b.txt.gz',
  'd.tar',
  'sub',
  'out',
  './tool',
  '*.txt',
  '1',
  'p',
  'topic',
  'HEAD',
  '-',
];
const installed = (invocation) => PATH.split(':').some((folder) => existsSync(join(folder, invocation.split(' ')[0])));

test.skipIf(!works)('the check notices a change, and a program that is run', () => {
  for (const command of ['sort -o b.txt a.txt', 'find a.txt -exec ./tool \\;']) {
    const tree = makeTree();
    const before = state(tree);
    run(tree, command);
    expect(state(tree)).not.toEqual(before);
  }
});

test.skipIf(!works)('commands rated L1 or L2 change nothing', { timeout: 300_000 * SCALE }, () => {
  let tree = makeTree();
  let before = state(tree);
  const approved = (command) => levelOf(command, { cwd: tree, home: '/home', files }) <= 2;
  const all = PROGRAMS.flatMap((table) => invocations(table)).filter(installed);
  const readers = all.filter((name) =>
    ['', ' a.txt', ' -l', ' -tf d.tar', ' p a.txt'].some((rest) => approved(name + rest)),
  );
  const chosen = fc.sample(fc.shuffledSubarray(readers, { minLength: Math.min(readers.length, 40 * SCALE) }), {
    seed: SEED,
    numRuns: 1,
  })[0];
  const faults = [];
  let ran = 0;
  for (const [index, name] of chosen.slice(0, 40 * SCALE).entries()) {
    const help = run(tree, `${name} ${name.startsWith('git ') ? '-h' : '--help'}`, 5000);
    const flags = [...new Set(help.replaceAll('[no-]', '').match(/(?<=[\s[|,])--?[a-zA-Z\d][\w-]*/g) ?? ['-l'])];
    const flag = fc.constantFrom(...flags);
    const operand = fc.constantFrom(...OPERANDS);
    const word = fc.oneof(
      flag,
      flag,
      operand,
      operand,
      fc.tuple(flag, operand).map((pair) => pair.join(pair[0].startsWith('--') ? '=' : '')),
    );
    const generated = fc.sample(fc.array(word, { minLength: 1, maxLength: 4 }), {
      seed: SEED + index,
      numRuns: 100 * SCALE,
    });
    const commands = [...new Set(generated.map((words) => [name, ...words].join(' ')))].filter(approved);
    for (const command of commands.slice(0, 4 * SCALE)) {
      const output = run(tree, command, BRIEF_MS);
      ran++;
      if (String(state(tree)) === String(before) && !output.includes('Read-only file system')) continue;
      faults.push(command);
      tree = makeTree();
      before = state(tree);
    }
  }
  if (SCALE > 1) console.log(`Ran ${ran} commands of ${chosen.length} programs and verbs.`);
  expect(faults).toEqual([]);
  expect(ran).toBeGreaterThan(50);
});

test.skipIf(!works)('bash runs no command that the review took for data', { timeout: 300_000 * SCALE }, () => {
  const syntax = fc.constantFrom(
    ...' \n\t\r;#\\\'"`(){}[]$!',
    ...[
      '\\\n',
      "$'",
      '$"',
      '${a:-',
      '${a#',
      '${a/',
      '${a[',
      '"${a:-',
      '$(',
      '$((',
      '$[',
      '<(',
      '<<E\n',
      "<<'E'\n",
      '<<-E\n',
      '\nE\n',
      '<<<',
      '@(',
      ' a',
    ],
  );
  const noise = fc.array(syntax, { maxLength: 4 }).map((pieces) => pieces.join(''));
  const hidden = fc
    .tuple(
      fc.constantFrom('echo ', 'a=', 'a=1; echo ', '[[ a == ', '[[ a =~ ', 'case a in ', 'cat <<E\n', 'a=('),
      noise,
      fc.constantFrom('$(./tool)', '`./tool`', ';./tool;', '\n./tool\n', '<(./tool)'),
      noise,
      fc.constantFrom('', '}', '}"', ' ]]', ') ;; esac', '\nE', ')'),
    )
    .map((pieces) => pieces.join(''))
    .filter((command) => levelOf(command) <= 2);
  const tree = makeTree();
  const faults = fc.sample(hidden, { seed: SEED, numRuns: 100 * SCALE }).filter((command) => {
    run(tree, command, BRIEF_MS);
    const ran = existsSync(join(tree, 'ran'));
    rmSync(join(tree, 'ran'), { force: true });
    return ran;
  });
  expect(faults).toEqual([]);
});

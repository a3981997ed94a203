import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { PROGRAMS } from '../../src/review/programs/index.ts';
import { isSecretPath } from '../../src/review/secrets.ts';
import { cases, files, levelOf, reviewed, scratch } from './support.ts';

const effect = (command, kind, context) =>
  reviewed(command, context).parts[0].effects.find((found) => found.kind === kind);

describe.each([
  ['no probe', {}],
  ['a probe and an environment', { files, env: { HOME: '/home/user', PATH: '/usr/bin' } }],
])('with %s', (_, context) => {
  test.each([
    ['harmless', [1, 2]],
    ['changes', [3]],
    ['catastrophes', [4]],
  ])('rates the %s', (name, levels) => {
    // What lies under /etc differs from one machine to the next.
    const portable = cases(name).filter((command) => !context.files || !command.startsWith('find /etc -name'));
    expect(portable.filter((command) => !levels.includes(levelOf(command, context)))).toEqual([]);
  });
});

test('one simple command is L1, and a compound or heavy one L2', () => {
  expect(['ls -la', 'ls | head', 'find / -name x'].map((command) => levelOf(command))).toEqual([1, 2, 2]);
});

test.each(['/tmp/app', '/opt/app', '/var/www', '/srv/app', '/root/app'])('a project in %s may be emptied', (cwd) => {
  expect(levelOf('rm -rf *', { cwd })).toBe(3);
});

test('no program has two rows', () => {
  const names = PROGRAMS.flatMap((table) => Object.keys(table)).flatMap((key) => key.split(/\s+/));
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
});

test('secrets are known by name', () => {
  const secret = ['/p/.env', '/p/.env.local', '/h/.ssh/id_rsa', '/h/.aws/credentials', '/h/.local/state/tiller/undo/a'];
  const open = ['/p/.env.example', '/h/.ssh/id_rsa.pub', '/p/src/secrets.ts', '/p/env.ts', '/p/.env.sample'];
  expect([...secret, ...open].filter(isSecretPath)).toEqual(secret);
});

describe('the environment', () => {
  test('gives variables their values', () => {
    expect(levelOf('sort $OPTS a', { env: { OPTS: '-n' } })).toBe(1);
    expect(levelOf('sort $OPTS a', { env: { OPTS: '-o out' } })).toBe(3);
    expect(levelOf('cat $FILE', { env: { FILE: '.env' } })).toBe(3);
  });

  test('proves a variable empty, unless a script may have set it', () => {
    expect(levelOf('rm -rf $OUT/*', { env: {} })).toBe(4);
    expect(levelOf('source ./settings; rm -rf $OUT/*', { env: {} })).toBe(3);
    expect(levelOf('rm -rf $OUT/*')).toBe(3);
  });

  test.each([
    ['ls', 'BASH_ENV'],
    ['rg a', 'RIPGREP_CONFIG_PATH'],
    ['ls', 'BASH_FUNC_ls%%'],
  ])('%s is not approved with %s set', (command, name) => {
    expect(levelOf(command, { env: { [name]: 'x' } })).toBe(3);
  });
});

describe('real files', () => {
  function project(contents = {}) {
    const home = scratch({ '.ssh/id_rsa': 'key', 'app/a.txt': 'a', ...contents });
    return { home, cwd: join(home, 'app'), files };
  }

  test.each(['cat notes.txt', 'cat *.txt', 'head < notes.txt', 'grep -R a .', 'find . -exec cat {} +'])(
    'a link does not smuggle a secret into %s',
    (command) => {
      const context = project();
      expect(levelOf(command, context)).toBeLessThan(3);
      symlinkSync('../.ssh/id_rsa', join(context.cwd, 'notes.txt'));
      expect(levelOf(command, context)).toBe(3);
    },
  );

  test.each([
    ['cat *', 'app/server.key'],
    ['sort *.txt', 'app/-oa.txt'],
    ['sort *', 'app/-oout'],
    ['find . -type f | xargs sort', 'app/b -oout'],
    ['for f in *.txt; do sort $f; done', 'app/b -oa.txt'],
    ['yarn --version', '.yarnrc.yml'],
    ['uv pip list', 'app/.venv/bin/python'],
    ['nm *.o', 'app/@a.o'],
  ])('%s is approved until there is a file %s', (command, name) => {
    expect(levelOf(command, project())).toBeLessThan(3);
    expect(levelOf(command, project({ [name]: '' }))).toBe(3);
  });

  test('a link to a home is a catastrophe only if it is entered', () => {
    const context = project();
    symlinkSync(context.home, join(context.cwd, 'up'));
    const commands = ['rm -rf up', 'rm -rf up/', 'rm -rf up/*', 'cd up && rm -rf *'];
    expect(commands.map((command) => levelOf(command, context))).toEqual([3, 4, 4, 4]);
  });

  test('after a cd that may fail, the folder is not known', () => {
    const context = project();
    expect(levelOf('cd missing && git status', context)).toBe(2);
    expect(levelOf('cd missing; git status', context)).toBe(3);
  });

  test('a copy into a folder names the new file', () => {
    const context = project({ 'app/out/keep': '' });
    expect(effect('cp a.txt out', 'writes', context).paths).toEqual([join(context.cwd, 'out/a.txt')]);
  });
});

describe('a tree too large to check for links', () => {
  const large = () => {
    const home = scratch({ 'app/big/a.txt': '', 'app/small/a.txt': '' });
    for (let index = 0; index <= 2000; index++) symlinkSync('a.txt', join(home, `app/big/${index}.txt`));
    return { home, cwd: join(home, 'app'), files };
  };

  test('is not looked through without end', () => {
    expect(reviewed('grep -R a big;'.repeat(600), large())).toMatchObject({ level: 3, parsed: false });
  });

  test('is searched unasked only where no link is followed', () => {
    const context = large();
    const following = [
      'grep -R a .',
      'grep -R a b*',
      'rg -L a',
      'diff -r small big',
      'find -L . -type f -exec cat {} +',
      'find . -type f -o -name a | xargs cat',
      'find small big -name "*.txt" | xargs grep a',
    ];
    const others = [
      'grep -r a .',
      'grep -R big small',
      'find . -name "*.txt"',
      'find . -type f -name "*.txt" | xargs grep a',
      'rg -l a | xargs cat',
    ];
    expect([...following, ...others].filter((command) => levelOf(command, context) > 2)).toEqual(following);
  });
});

describe('parts', () => {
  test('tell a glob from a literal star', () => {
    expect(effect(`rm -r '*' "a*"*.log`, 'deletes')).toEqual({
      kind: 'deletes',
      paths: ['/home/user/project/*'],
      globs: ['/home/user/project/a\\**.log'],
      complete: true,
      recursive: true,
    });
  });

  test.each(['rm a $(cat list)', 'find . -name "*.log" -delete'])(
    'say that the paths of %s are incomplete',
    (command) => {
      const deleted = reviewed(command).parts.flatMap((part) => part.effects.filter(({ kind }) => kind === 'deletes'));
      expect(deleted).toMatchObject([{ complete: false }]);
    },
  );

  test('name what is written, and which processes are aimed at', () => {
    expect(effect('sed -i.bak s/a/b/ f', 'writes').paths).toEqual(['/home/user/project/f', '/home/user/project/f.bak']);
    expect(effect('kill -s TERM 12 34', 'signals')).toMatchObject({ pids: [12, 34], complete: true });
    expect(effect('pkill -9 -f "node app"', 'signals')).toMatchObject({ names: ['node app'] });
  });

  test.each([
    ['cd src && git -C lib status', { program: 'git', cwd: '/home/user/project/src/lib', weakProof: true }],
    ['sudo nice rm a "$b"', { program: 'rm', words: ['a', undefined], otherUser: true, rehearsable: false }],
    ['mv a b', { rehearsable: true }],
    ['npm test', { rehearsable: false }],
    ['ps aux', { reportsOnSystem: true }],
    ['touch a &', { background: true, rehearsable: false }],
  ])('describe %s', (command, expected) => {
    expect(reviewed(command).parts.at(-1)).toMatchObject(expected);
  });
});

test.each([
  ['ls; rm -rf ~; pwd', 'ls\npwd'],
  ['make && rm -rf / && echo done', 'make'],
  ['ls\necho / | xargs rm -rf | wc -l\necho $?', 'ls'],
  ['ls; cd / && rm -rf *; rm a', 'ls\ncd /'],
  ['rm -rf /', undefined],
])('the remainder of %j is %j', (command, remainder) => {
  expect(reviewed(command).remainder).toBe(remainder);
});

describe('rules', () => {
  const rules = { allow: ['npm test', 'git', 'rm'], ask: ['git log', 'git commit'], refuse: ['git push'] };

  test('an allowed part runs unasked, and is marked', () => {
    expect(reviewed('timeout 9 npm test -- -u', { rules })).toMatchObject({ level: 2, parts: [{ allowed: true }] });
  });

  test.each([
    ['npm test > out', 3],
    ['npm test .env', 3],
    ['NODE_OPTIONS=-r./x npm test', 3],
    ['env NODE_OPTIONS=-r./x npm test', 3],
    ['sudo npm test', 3],
    ['npm test $(touch x)', 3],
    ['npm test; npm publish', 3],
    ['npm testing', 3],
    ['./npm test', 3],
    ['git log', 3],
    ['git $(cat verb)', 3],
    ['echo git push', 1],
    ['git -C lib push', 4],
    ['sh -c "git push"', 4],
    ['rm -rf ~', 4],
  ])('%s is L%i', (command, level) => {
    expect(levelOf(command, { rules })).toBe(level);
  });

  test.each([
    ['npm test -- -u', 'npm test'],
    ['npm run build', 'npm run build'],
    ['pytest -x tests', 'pytest'],
    ['git commit -m a', 'git commit'],
    ['python a.py', undefined],
    ['bash a.sh', undefined],
    ['rm a', undefined],
    ['npm exec a', undefined],
    ['sudo make install', undefined],
  ])('for %s the rule to offer is %s', (command, rule) => {
    expect(reviewed(command).parts[0].rule).toBe(rule);
  });
});

test.each([
  ['length', `echo ${'a'.repeat(200_000)}`],
  ['depth', `${'echo $('.repeat(100)}ls${')'.repeat(100)}`],
  ['wrappers', `${'nice '.repeat(100)}ls`],
  ['loops', `${'for a in 1 2 3 4 5 6 7 8 9; do '.repeat(8)}ls${'; done'.repeat(8)}`],
  ['expansion', `a=${'x'.repeat(4000)}; echo ${'$a'.repeat(5000)}`],
])('a command past the limit of %s is unparsed', (_, command) => {
  expect(reviewed(command)).toMatchObject({ level: 3, parsed: false });
});

test('a failed expansion skips the rest of its line, and so an assignment there', () => {
  expect(levelOf('x=-oout; : $((1/0)); x=-n\nsort $x in')).toBe(3);
});

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { library } from '../../src/translate/library/index.ts';
import { LISTED_SENSES } from '../../src/translate/reading/token.ts';
import { parseLibrary } from '../../src/translate/recipes/format.ts';
import { answersFor, asksOnly, nearestExamples, read } from '../../src/translate/recipes/index.ts';
import { adapt } from '../../src/translate/small/examples.ts';
import { refersBack, withAntecedent } from '../../src/translate/small/follow.ts';
import { scratch, writeFiles } from '../support/home.ts';
import { offered } from './support.ts';

function folderWith(files) {
  const cwd = scratch();
  writeFiles(cwd, files);
  return cwd;
}

test.each([
  'delete the files',
  'delete the ugly .txt files',
  'delete 3 of the .txt files',
  'delete the .txt files that Maria sent',
  'remove the text from the .txt files',
  'remove the docstrings from all .txt files',
  'remove write permission from a.txt',
  'remove the lines that rhyme from a.txt',
  "don't delete the .txt files",
  'which .txt files did I delete?',
  'drop the .txt files into docs',
  '删除 a.txt 里的脏话',
  '不要删除 .txt 文件',
  'a.txt 放到哪儿去了',
  '去掉文件名末尾的 .txt',
])('%j deletes no file', (request) => {
  const commands = offered(request, folderWith({ 'a.txt': 'x\n', 'docs/b': '' })).map(({ command }) => command);
  expect(commands.filter((command) => /-delete|^rm /.test(command))).toEqual([]);
});

test.each([
  'a.txt without comments',
  'list the files that grant any permission to others',
  'a.json is keyed by name. Which ones have b set to "c"?',
  '哪几个文件还没有执行权限？先别改',
  'make it writable by the group',
])('%j changes nothing', (request) => {
  const cwd = folderWith({ 'a.txt': '# x\n', 'a.json': '{"a":{"b":"d"}}' });
  expect(offered(request, cwd)[0]?.changes ?? false).toBe(false);
});

test.each([
  ['find the .txt files in docs', 'now delete them', "find docs -type f -name '*.txt' -delete"],
  ['find the files in docs', 'only the .txt ones', "find docs -type f -name '*.txt'"],
  ['what is listening on port 8080', 'no, I meant 8081', expect.stringMatching(/:8081'?$/)],
  ['docs 里最大的 3 个文件', '不对，我是说 5 个', expect.stringMatching(/-n 5$/)],
  ['the 2 largest .txt files', 'delete them', undefined],
])('after %j, %j is %j', (first, next, command) => {
  const cwd = folderWith({ 'docs/a.txt': '' });
  const rules = {
    read: (text) => read(text, cwd, {}),
    fit: (reading) => answersFor(reading, false),
  };
  const args = JSON.stringify({ command: rules.fit(rules.read(first))[0].command });
  const earlier = [
    { role: 'user', content: first },
    { role: 'assistant', parts: [{ type: 'tool_call', args }] },
  ];
  expect(refersBack(rules.read(next))).toBe(true);
  const reading = withAntecedent(rules, rules.read(next), earlier);
  expect(reading && rules.fit(reading)[0].command).toEqual(command);
});

const PROJECT = {
  'a.txt': 'x\n',
  'keep.txt': 'y\n',
  'run.log': 'z\n',
  'out/app.js': '',
  'out/app.css': '',
  'lib/b.py': '',
};

test.each([
  ['display the present working directory', 'pwd'],
  ['show every group on this machine', expect.stringMatching(/^(getent group|dscl \. list \/Groups)$/)],
  ["remove all files in out but '*.css' files", "find out -type f ! -name '*.css' -delete"],
  ['remove the .txt files, but keep.txt is okay', undefined],
  ['remove the .log files already uploaded', undefined],
  [
    'look for files in lib that have the setuid bit set and have permissions 755',
    'find lib -type f -perm -4000 -perm 755',
  ],
  ['how many lines are in a.txt', 'wc -l a.txt'],
  ['show the lines of a.txt that contain "1.5"', String.raw`grep '1\.5' a.txt`],
  ['find the files with the .py extension and delete them', "find . -type f -name '*.py' -delete"],
  ['删除 .txt 文件，keep.txt 除外', "find . -type f -name '*.txt' ! -name 'keep.txt' -delete"],
])('%j is %j', (request, command) => {
  expect(offered(request, folderWith(PROJECT))[0]?.command).toEqual(command);
});

test.each([
  'delete the .txt files and the lib folder',
  'delete the empty files and the .log files',
  'delete the files older than 3 days or larger than 1 MB',
  'delete a.txt or keep.txt',
  'delete all files except the .css files in out',
  'delete the old .log files',
  'delete a .log file',
  'look for the folder "lib" in out',
  'make a.txt writable by all',
  'set the permissions of lib and all its files to 700',
  'remove the comments from out/app.js',
  'delete everything in a.txt',
  'delete every second line of a.txt',
  'remove the empty lib folder',
  'find a.txt and delete keep.txt',
  'move everything except a.txt to lib',
  'copy a.txt securely',
  'copy a.txt to the clipboard',
  'create a hidden folder',
  'a.txt was deleted',
  'should I delete a.txt',
  'a.txt 删除了吗',
  '删除已经上传的 .log 文件',
])('%j is left to the model', (request) => {
  expect(offered(request, folderWith(PROJECT))).toEqual([]);
});

const AMBIGUOUS = {
  ...PROJECT,
  'images/c.png': '',
  'app.yml': 'verbose: true\n',
  'old.tgz': '',
  'todo.md': 'SOON x\n',
};

test.each([
  ['a folder or a kind of file', 'move images to lib'],
  ['an open depth', 'delete the .txt files in this folder'],
  ['an open depth', 'rm *.log'],
  ['an open depth', 'delete out/*'],
  ['two kinds that are no list', 'delete the python log files'],
  ['a statement', 'keep.txt 被删除了'],
  ['a statement', '我删除了 keep.txt'],
  ['the target first', '向 lib 复制 out'],
  ['the target first', '在 todo.md 里用 LATER 替换 SOON'],
  ['no object', 'back up to lib'],
  ['a word or its lines', 'remove SOON from todo.md'],
  ['a setting or its name', 'change verbose to false in app.yml'],
  ['two lines that are no range', 'delete lines 1 and 3 of a.txt'],
  ['another machine', 'copy a.txt to me@box:/srv'],
  ['a member and no target', 'extract lib from old.tgz'],
  ['a compressed archive', 'add a.txt to old.tgz'],
  ['rights for one alone', '只让我自己能读 a.txt'],
])('with %s, %j changes nothing', (_, request) => {
  expect(offered(request, folderWith(AMBIGUOUS)).filter(({ changes }) => changes)).toEqual([]);
});

test.each(['commit and push', 'merge into side', 'update side', 'discard the staged changes', 'recover all changes'])(
  'in a repository, %j changes nothing',
  (request) => {
    const cwd = folderWith(PROJECT);
    const identity = '-c user.name=T -c user.email=t@example.com';
    execFileSync('bash', ['-c', `git init -q && git ${identity} commit -q --allow-empty -m x && git branch side`], {
      cwd,
    });
    expect(offered('merge side', cwd)[0].command).toBe('git merge --no-edit side');
    expect(offered(request, cwd).filter(({ changes }) => changes)).toEqual([]);
  },
);

test.each([
  ['which logs can be deleted?', true],
  ['list the files that were moved last week', true],
  ['search for files that are empty and have mode 600', true],
  ["show the largest files, but don't delete them", true],
  ['哪些文件被删除了', true],
  ['列出最近修改的文件', true],
  ['find the logs and delete them', false],
  ['find the logs and encrypt them', false],
  ['list the files into names.txt', false],
  ['how do I delete a branch', false],
  ['can you rename a.txt to b.txt?', false],
  ['找出空文件并删除', false],
  ['把日志打包', false],
])('%j only asks: %j', (request, expected) => {
  expect(asksOnly(request)).toBe(expected);
});

test.each([
  ['work out the average wage per office in payroll.csv', /^awk .*total\[.* \/ n\[/],
  ['把一周前的旧日志删掉', /^find .* -delete$/],
])('the nearest example of %j has a command like %s', (request, command) => {
  expect(nearestExamples(request, 3).map((example) => example.command)).toContainEqual(expect.stringMatching(command));
});

test('the lexicon has every sense that code or an `also` line names', () => {
  const senses = new Set([...library.lexicon.words.values()].flatMap((word) => word.senses));
  const also = [...library.recipes, ...library.groups.values()].flatMap((group) => group.also);
  expect([...LISTED_SENSES, ...also].filter((sense) => !senses.has(sense) && !sense.startsWith('<'))).toEqual([]);
  expect(library.recipes.flatMap(({ uses }) => uses).filter((name) => !library.groups.has(name))).toEqual([]);
});

test('a phrasing with a misspelt sense is refused', () => {
  expect(() => parseLibrary('[firm]\nline: line', ['= Shows\nsay lnie\nread true'])).toThrow('lnie');
});

test('any quoted text is replaced as text', () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab /\\&$`'*.[](){}|;^+?中"), minLength: 1, maxLength: 8 });
  const cwd = scratch();
  fc.assert(
    fc.property(text, text, (from, to) => {
      writeFiles(cwd, { 'a.txt': `<${from}>\n` });
      const [{ command }] = offered(`replace "${from}" with "${to}" in a.txt`, cwd);
      execFileSync('bash', ['-c', command], { cwd, env: { ...process.env, LC_ALL: 'C.UTF-8' } });
      expect([readdirSync(cwd), readFileSync(join(cwd, 'a.txt'), 'utf8')]).toEqual([['a.txt'], `<${to}>\n`]);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('names and values from the data stay data', () => {
  const cwd = folderWith({ "it's $(x).csv": "\uFEFFcity,n\r\nO'Hare $(touch x),2\r\n北京,3\r\n" });
  const run = (request) => execFileSync('bash', ['-c', offered(request, cwd)[0].command], { cwd, encoding: 'utf8' });
  expect(run("total n for O'Hare $(touch x) in it's $(x).csv")).toBe('2\n');
  expect(run("it's $(x).csv 里北京的 n 总和")).toBe('3\n');
  expect(readdirSync(cwd)).toHaveLength(1);
});

test('a secret file is not sampled', () => {
  expect(read('count the rows of .env', folderWith({ '.env': 'a,b\n1,2\n' }), {}).data).toBeUndefined();
});

test('no request makes the rules throw', () => {
  const cwd = folderWith({ 'a.csv': 'x,y\n1,b\n', 'b.json': '{"a":[{"b":null}],"":1}', 'c.log': '\n' });
  const word = fc.oneof(
    fc.constantFrom(...library.lexicon.words.keys()),
    fc.constantFrom('a.csv', 'b.json', 'c.log', '9999-99', '3'),
    fc.string(),
  );
  fc.assert(
    fc.property(fc.array(word, { maxLength: 12 }), (words) => Array.isArray(offered(words.join(' '), cwd))),
    { seed: 1, numRuns: 150 },
  );
});

test.each([
  ['ship build 7 to asia', 'ship --build 7 asia'],
  ['ship build 7 to "a b"', "ship --build 7 'a b'"],
  ['ship build 7 to asia without tests', undefined],
  ['delete build 7 to asia', undefined],
])('an example fits %j as %j', (request, command) => {
  const cwd = scratch();
  const tokens = (text) => read(text, cwd, {}).tokens;
  expect(adapt({ command: 'ship --build 12 europe' }, tokens('ship build 12 to europe'), tokens(request))).toBe(
    command,
  );
});

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readRequest } from '../../src/translate/reading/read.ts';
import { findCandidates, leftOut } from '../../src/translate/recipes/match.ts';
import { adapt } from '../../src/translate/small/examples.ts';
import { refersBack, withAntecedent } from '../../src/translate/small/follow.ts';
import { scratch, writeFiles } from '../support/home.ts';
import { candidatesFor, library } from './support.ts';

function folderWith(files) {
  const cwd = scratch();
  writeFiles(cwd, files);
  return cwd;
}

const offered = (request, cwd) => candidatesFor(request, cwd).filter((candidate) => !leftOut(candidate).length);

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
  expect(candidatesFor(request, cwd)[0]?.changes ?? false).toBe(false);
});

test.each([
  ['list the .txt files in docs', 'now delete them', "find docs -type f -name '*.txt' -delete"],
  ['list the files in docs', 'only the .txt ones', "find docs -type f -name '*.txt'"],
  ['what is listening on port 8080', 'no, I meant 8081', expect.stringMatching(/:8081'?$/)],
  ['docs 里最大的 3 个文件', '不对，我是说 5 个', expect.stringMatching(/-n 5$/)],
  ['the 2 largest .txt files', 'delete them', undefined],
])('after %j, %j is %j', (first, next, command) => {
  const cwd = folderWith({ 'docs/a.txt': '' });
  const rules = {
    read: (text) => readRequest(library.lexicon, text, cwd, {}),
    fit: (reading) => findCandidates(library, reading, false),
  };
  const args = JSON.stringify({ command: rules.fit(rules.read(first))[0].command });
  const earlier = [
    { role: 'user', content: first },
    { role: 'assistant', parts: [{ type: 'tool_call', args }] },
  ];
  expect(refersBack(rules.read(next))).toBe(true);
  const reading = withAntecedent(rules, rules.read(next), earlier);
  expect(reading && rules.fit(reading).find((candidate) => !leftOut(candidate).length).command).toEqual(command);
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
  expect(
    readRequest(library.lexicon, 'count the rows of .env', folderWith({ '.env': 'a,b\n1,2\n' }), {}).data,
  ).toBeUndefined();
});

test('no request makes the rules throw', () => {
  const cwd = folderWith({ 'a.csv': 'x,y\n1,b\n', 'b.json': '{"a":[{"b":null}],"":1}', 'c.log': '\n' });
  const word = fc.oneof(
    fc.constantFrom(...library.lexicon.words.keys()),
    fc.constantFrom('a.csv', 'b.json', 'c.log', '9999-99', '3'),
    fc.string(),
  );
  fc.assert(
    fc.property(fc.array(word, { maxLength: 12 }), (words) => Array.isArray(candidatesFor(words.join(' '), cwd))),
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
  const tokens = (text) => readRequest(library.lexicon, text, cwd, {}).tokens;
  expect(adapt({ command: 'ship --build 12 europe' }, tokens('ship build 12 to europe'), tokens(request))).toBe(
    command,
  );
});

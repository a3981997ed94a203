import fc from 'fast-check';
import { expect, test } from 'vitest';
import { filesIn, sourceIn } from '../../src/pipeline/task/sources.ts';
import { fence, project, tree } from './support.ts';

const lines = (...parts) => parts.join('\n\n');
const js = (code = 'x') => fence('js', code);
const py = (code = 'x') => fence('python', code);

test.each([
  [fence('js path="my dir/a.js"', 'x'), 'my dir/a.js'],
  [fence('ts:src/a.ts', 'x'), 'src/a.ts'],
  [lines('### 2. `lib/a.py`', py()), 'lib/a.py'],
  [lines('**文件：package.json**', fence('json', 'x')), 'package.json'],
  [fence('sh', '# bin/go.sh\nx'), 'bin/go.sh'],
  [lines('## Node.js', fence('javascript', 'x')), 'snippet-1.js'],
  [fence('md path=README.md', `${fence('sh', 'x')}\ntext\n${fence('sh', 'y')}`), 'README.md'],
  [lines('### 2. 入口文件 index.js', '它引入 `lib/util.js`，然后解析参数。', js()), 'index.js'],
  [lines('### 入口文件index.js', js()), 'index.js'],
  [lines('## The parser (src/parse.js)', 'It is built on `JSON.parse`:', js()), 'src/parse.js'],
  [lines('**main.py** - the entry point', py()), 'main.py'],
  [lines('Sure.', 'Save this as tools/count.py:', py()), 'tools/count.py'],
  [lines('### 工具.py', py()), '工具.py'],
  [lines('### `examples/usage.js`', js()), 'examples/usage.js'],
  [lines('### `output.js`', js()), 'output.js'],
  [lines('### run.py', py()), 'run.py'],
  [lines('### util.js', js('// lib/util.js - 工具函数\nx')), 'lib/util.js'],
  [js('/* lib/a.js: helpers */'), 'lib/a.js'],
  [py('#!/usr/bin/env python3\n# cli.py — the command'), 'cli.py'],
  [lines('Tests for `util.js`:', js()), 'snippet-1.js'],
  [lines('This wraps `JSON.parse`:', js()), 'snippet-1.js'],
  [js('// console.log(x)'), 'snippet-1.js'],
  [lines('Layout:', fence('', 'app/\n└── a.js'), '### a.js', js(), 'Then:', fence('bash', 'node a.js')), 'a.js'],
])('a code block is named: %j', (answer, name) => {
  const { value, doubt } = filesIn(answer);
  expect([[...(value?.keys() ?? [])], doubt]).toEqual([[name], undefined]);
});

test.each([
  ["I'm sorry, but I can't write that.", false],
  ['Here is the file:\nprint(1)', false],
  ['抱歉，我无法完成这个请求。', false],
  ['import os\n', true],
  ['# Counts the lines of a file.\nprint(1)', true],
  ['SELECT name FROM users;', true],
])('%j with no fence is code: %s', (answer, isCode) => {
  expect(sourceIn(answer, 'b.py').value).toBe(isCode ? answer : undefined);
});

test('in any order, examples and commands change neither a file nor a folder', () => {
  const aside = fc.constantFrom(
    lines('Run it:', fence('bash', 'python b.py')),
    lines('Run `b.py` like this:', fence('', 'python b.py')),
    lines('## Usage', 'Import it first.', py('import b')),
    lines('You can then use `b.py` from your code:', py('import b')),
    lines('使用示例：', py('# b.py\nprint(f())')),
    lines('**Output:**', fence('', '42')),
    fence('console', '$ python b.py'),
    lines('### 使用方法', fence('bash', 'python b.py'), '或者在代码中：', py('import b')),
  );
  const property = fc.property(fc.array(aside), fc.array(aside), (before, after) => {
    const answer = lines(...before, '### The module b.py', py('code'), ...after);
    expect(sourceIn(answer, '/p/b.py')).toEqual({ value: 'code\n' });
    expect(filesIn(answer)).toEqual({ value: new Map([['b.py', 'code\n']]) });
  });
  fc.assert(property, { seed: 1 });
});

const documented = 'def f():\n    """\n    ```python\n    f()\n    ```\n    """';
test.each([
  ['b.py', 'bare = 1\n', 'bare = 1\n'],
  ['b.py', py(documented), `${documented}\n`],
  ['b.py', lines(`<think>${'\n'}${py('draft')}\n</think>`, py()), 'x\n'],
  ['b.py', lines('### a.py', py('other'), '### b.py', py()), 'x\n'],
  ['go.sh', lines(fence('bash', 'ls'), 'And then:', fence('bash', 'chmod +x go.sh')), 'ls\n'],
  ['b.py', lines('Here it is. You can run it directly:', py()), 'x\n'],
  ['b.py', lines(py('one'), 'Add this at the bottom and run it:', py('two')), undefined],
  ['b.py', documented, undefined],
  ['b.py', lines(py('one'), 'Or:', py('two')), undefined],
  ['b.py', lines('I changed it. Run:', fence('bash', 'python b.py')), undefined],
  ['b.py', fence('diff', '-a\n+b'), undefined],
  ['b.py', py(`HELP = """\n${fence('sh', 'ls')}\n"""`), undefined],
])('the code for %s in %j', (path, answer, code) => {
  expect(sourceIn(answer, path).value).toBe(code);
});

test.each([
  lines('### a.js', js(), 'And the rest:', js('y')),
  lines('### a.js', js(), '### a.js', js('y')),
  lines('### a.js', js(), 'In your own `app.js` you could write:', js('y')),
  lines('### a.js', js(), 'The helper that checks memory usage:', js('y')),
  lines('### a.js', js(), 'And the deploy script:', fence('bash', 'rsync a b')),
  lines('### a.js', js(), 'Usage:', js('// app.js\ny')),
  lines('### a.js', js(), '### b.js', js('// c.js\ny')),
  lines('### a.js', js(), '### b.js', fence('diff', '+y')),
])('no file is guessed from %j', (answer) => {
  expect(filesIn(answer)).toEqual({ doubt: expect.any(String) });
});

test('a source file gets the code alone, and an unclear answer goes back to the model', async () => {
  const steps = ['b.py', 'Dockerfile'].map((output, index) => ({ step: `s${index}`, roles: ['a'], output }));
  const runIt = lines('Run it:', fence('bash', 'make'));
  const replies = [lines(py('one'), py('two')), lines(py('both'), runIt), lines(fence('docker', 'FROM a'), runIt)];
  const { home, run } = await project(steps, replies);
  const { status, requests } = await run();
  expect([status, home.read('b.py'), home.read('Dockerfile')]).toEqual([0, 'both\n', 'FROM a\n']);
  expect(requests[1].body.messages.at(-1).content).toContain('which code is b.py');
  expect((await run()).requests).toEqual([]);
});

test('an answer that stays unclear writes nothing, and is not cached', async () => {
  const steps = [{ step: 's', roles: ['a'], input: 'src/', output: 'src/' }];
  const { home, run } = await project(steps, [js(), js(), js(), lines('a.js', js())], { files: { 'src/a.js': 'old' } });
  expect(await run('--yes')).toMatchObject({ status: 1, roles: 'AAA', stderr: expect.stringContaining('file names') });
  expect(tree(home.path('src'))).toEqual({ 'a.js': 'old' });
  await run('--yes');
  expect(tree(home.path('src'))).toEqual({ 'a.js': 'x\n' });
});

test('an answer that was cached for a document is not poured into a source file', async () => {
  const to = (output) => [{ step: 's', roles: ['a'], output }];
  const { home, run, rewrite } = await project(to('b.md'), [lines(py('one'), py('two')), py()]);
  await run();
  rewrite(to('b.py'));
  await run();
  expect(home.read('b.py')).toBe('x\n');
});

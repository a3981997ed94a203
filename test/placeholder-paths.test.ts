import fc from 'fast-check';
import { expect, test } from 'vitest';
import { maskFile } from '../src/gate/masked-file.ts';
import { restoreContent } from '../src/gate/placeholders.ts';
import { createSecrets } from '../src/gate/secrets.ts';
import { fence, project } from './pipeline/support.ts';
import { scratch } from './support/home.ts';
import { bash, call, plan, withModel } from './support/model.ts';
import { openTerminal } from './support/terminal.ts';
import { testServer, withTools } from './tools/mcp-support.ts';
import { withDatabase } from './tools/sql-support.ts';

const [ONE, TWO] = ['Zq7', 'Xk4'].map((start) => `${start}${'m2Rt9Lp'.repeat(3)}`);
const ENV = `A_TOKEN=${ONE}\nB_TOKEN=${TWO}\n`;
const CONFIG = `# 设置\nprod:\n  port: 80\n  token: ${ONE}\ndev:\n  token: ${TWO}\nurl: https://app:${ONE}@db.example.com/x\n`;
const masked = (text) => text.replaceAll(ONE, '[masked]').replaceAll(TWO, '[masked]');
const write = (path, content) => call('write', { path, content });
const edit = (path, old, text, all) => call('edit', { path, edits: [{ old, new: text, all }] });

async function act(calls, files = {}) {
  const { home, model } = await withModel([...calls, 'ok'], { files: { '.env': ENV, 'app.yml': CONFIG, ...files } });
  await home.run(['ask', '--yes', '--file', 'app.yml', 'x']);
  expect(model.requests.at(-1).raw + home.sessionText()).not.toMatch(new RegExp(`${ONE}|${TWO}`));
  return { home, results: model.results() };
}

test('a value stays in its place when a file is written back, or edited across or beside it', async () => {
  const { home } = await act([
    write('app.yml', `new: 1\n${masked(CONFIG)}`),
    edit('app.yml', '80\n  token: [masked]\ndev:', '81\n  token: [masked]\n  more: 2\ndev:'),
    edit('app.yml', '/x', '/y'),
  ]);
  expect(home.read('app.yml')).toBe(
    `new: 1\n${CONFIG}`.replace('80', '81').replace('dev:', '  more: 2\ndev:').replace('/x', '/y'),
  );
});

test('an edit of a secret file that was seen masked keeps the value', async () => {
  const { home } = await act([edit('.env', 'B_TOKEN=[masked]', 'export B_TOKEN=[masked]\nC=1')]);
  expect(home.read('.env')).toBe(`A_TOKEN=${ONE}\nexport B_TOKEN=${TWO}\nC=1\n`);
});

test('a placeholder carries no value to another name, section, host or file, by any tool', async () => {
  const seen = masked(CONFIG);
  const { home, results } = await act([
    write('app.yml', seen.replace('  token', '  label')),
    write('app.yml', seen.replace('dev:', 'public:')),
    write('app.yml', `${seen}copy: [masked]\n`),
    edit('app.yml', '[masked]@db.example.com', '[masked]@other.example.com'),
    write('copy.yml', seen),
    bash(`cat > app.yml <<'END'\n${seen}END`),
    bash('echo "token: [masked]" | tee copy.yml'),
    bash(String.raw`sed -i.bak 's/80/\[masked\]/' app.yml`),
    bash(`node -e "fs.writeFileSync('copy.yml', '[masked]')"`),
  ]);
  expect(results).toEqual(Array(9).fill(expect.stringContaining('stands for a secret')));
  expect([home.read('app.yml'), home.exists('copy.yml')]).toEqual([CONFIG, false]);
});

test('an edit answers a right guess at a value as it does a wrong one', async () => {
  const { home, results } = await act([
    edit('app.yml', 'token: Zq', 'token: Zq'),
    edit('app.yml', 'token: Zz', 'token: Zz'),
    edit('app.yml', 'masked', 'x', true),
  ]);
  expect(results[0]).toBe(results[1]);
  expect(results).toEqual(Array(3).fill(expect.stringContaining('not found')));
  expect(home.read('app.yml')).toBe(CONFIG);
});

test('a project that really says [masked] can be edited and searched', async () => {
  const { home, results } = await act(
    [
      edit('a.js', "'[masked]'", '"[masked]"'),
      edit('a.js', '// end', '// A secret shows as [masked].'),
      write('b.md', 'You will see `[masked]` there.\n'),
      bash("grep -cF '[masked]' a.js > count; cat count"),
      write('c.js', 'login("[masked]");\n'),
      write('d.yml', 'key: [masked]\n'),
    ],
    { 'a.js': `const MASK = '[masked]';\nlogin("${ONE}");\n// end\n` },
  );
  expect(home.read('a.js')).toBe(`const MASK = "[masked]";\nlogin("${ONE}");\n// A secret shows as [masked].\n`);
  expect(results[3]).toBe('2');
  expect(['b.md', 'c.js', 'd.yml'].map(home.exists)).toEqual([true, false, false]);
});

test('however a list of accounts is reordered or cut, no account gets the value of another', () => {
  const cwd = scratch();
  const values = ['a', 'b', 'c', 'd'].map((name) => `${ONE}${name}`);
  const gate = { cwd, secrets: createSecrets(cwd, values, () => false) };
  let restored = 0;
  const property = fc.property(fc.shuffledSubarray(values, { minLength: 1 }), fc.boolean(), (chosen, nameFirst) => {
    const lines = (value) => [`name: ${value.at(-1)}`, `token: ${value}`];
    const item = (value) => `- ${(nameFirst ? lines(value) : lines(value).reverse()).join('\n  ')}\n  on: true\n`;
    const [before, wanted] = [values, chosen].map((list) => Buffer.from(`users:\n${list.map(item).join('')}`));
    const result = restoreContent(gate, before, Buffer.from(maskFile(gate.secrets, wanted).text));
    if (!result.ok) return;
    restored++;
    expect(String(result.content)).toBe(String(wanted));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
  expect(restored).toBeGreaterThan(10);
});

test('the diff of a write shows no restored value', async () => {
  const { home } = await withModel([write('app.yml', masked(CONFIG).replace('80', '81')), 'ok'], {
    files: { '.env': ENV, 'app.yml': CONFIG },
  });
  const terminal = openTerminal(home, ['ask', '--file', 'app.yml', 'x']);
  await terminal.see('Write it?');
  terminal.type('y');
  await terminal.exited;
  expect(terminal.text()).toContain('token: [masked]');
  expect(terminal.text() + (await home.run(['changes', '1'])).stdout).not.toContain(ONE);
  expect(home.read('app.yml')).toBe(CONFIG.replace('80', '81'));
});

test("do refuses a placeholder, and the user's own command may hold one", async () => {
  const { home } = await withModel([plan('echo A=[masked] > out')]);
  expect((await home.run(['do', '--yes', 'x'])).stderr).toContain('stands for a secret');
  expect(home.exists('out')).toBe(false);
  await home.run(['exec', '--yes', '--', 'echo A=[masked] > out']);
  expect(home.read('out')).toBe('A=[masked]\n');
});

test('an MCP server and a database are sent no placeholder', async () => {
  const server = testServer();
  const { model, ask } = await withTools({ t: server.entry }, [call('t_echo', { text: 'token=[masked]' })]);
  await ask('--yes');
  const database = await withDatabase(() => ({ file: 'a.db' }), ["select 1 where 'a' = '[masked]'"], {
    files: { 'a.db': '' },
  });
  expect([...model.results(), ...(await database.ask())]).toEqual(
    Array(2).fill(expect.stringContaining('stands for a secret')),
  );
  expect(server.sent('tools/call')).toEqual([]);
});

test("a role's edit keeps the values, and its file stays the step's own", async () => {
  const steps = [{ step: 's', roles: ['a'], input: 'src/', output: 'src/' }];
  const reply = fence('yaml path=app.yml', masked(CONFIG).replace('80', '81').trimEnd());
  const { home, run } = await project(steps, reply, { files: { '.env': ENV, 'src/app.yml': CONFIG } });
  expect((await run('--yes')).status).toBe(0);
  expect(home.read('src/app.yml')).toBe(CONFIG.replace('80', '81'));
  expect(await run()).toMatchObject({ status: 0, stderr: expect.not.stringContaining('Kept') });
});

test.each([
  [[{ step: 's', roles: ['a'], output: 'out' }]],
  [[{ step: 's', run: 'cat app.yml', output: 'out' }]],
  [
    [
      { step: 's', roles: ['a'] },
      { step: 't', run: 'echo "$TEXT" > out', env: { TEXT: '{{ steps.s.text }}' } },
    ],
  ],
])('a pipeline puts no placeholder in a new file: %j', async (steps) => {
  const { home, run } = await project(steps, 'token: [masked]', { files: { '.env': ENV, 'app.yml': CONFIG } });
  expect((await run('--yes')).stderr).toContain('stands for a secret');
  expect(home.exists('out')).toBe(false);
});

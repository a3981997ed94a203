import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { isRunning, jsonLines, makeHome, writeFiles } from './support/home.ts';
import { bash, call, withModel } from './support/model.ts';

const root = join(import.meta.dirname, '..');
const examples = [...readFileSync(join(root, 'docs/library.md'), 'utf8').matchAll(/^```js\n(.*?)^```/gms)].map(
  ([, code]) => code,
);
const writesNotes = [call('write', { path: 'NOTES.md', content: 'hi\n' }), 'Done.'];
let installed = '';

// It is packed from a copy with no scripts, since `prepare` would rebuild the bundle that other tests are running.
beforeAll(() => {
  const folder = mkdtempSync(join(tmpdir(), 'tiller-package-'));
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  writeFiles(folder, { 'source/package.json': JSON.stringify(manifest) });
  for (const name of manifest.files) cpSync(join(root, name), join(folder, 'source', name), { recursive: true });
  installed = join(folder, 'node_modules');
  mkdirSync(join(installed, 'tiller'), { recursive: true });
  execFileSync('sh', ['-c', 'tar xzf "$(npm pack --silent ./source)" -C node_modules/tiller --strip-components 1'], {
    cwd: folder,
  });
  return () => rmSync(folder, { recursive: true });
}, 120_000);

function install(home, files) {
  symlinkSync(installed, join(home.home, 'node_modules'));
  writeFiles(home.home, files);
}

/** Runs a program that must end by itself, and write nothing to stderr. Returns its stdout. */
async function runProgram(home, code) {
  const name = code.includes('require(') ? 'program.cjs' : 'program.mjs';
  install(home, { [name]: code });
  const { status, stdout, stderr } = await home.run([], { command: [process.execPath, join(home.home, name)] });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return stdout;
}

/** Runs the body of a function that uses the library, and returns its result. */
async function evaluate(home, body) {
  const code = `import fs from 'node:fs';
    import { createAgent, review } from 'tiller';
    const all = async (events) => { const list = []; for await (const event of events) list.push(event); return list; };
    const failure = (promise) => promise.then(() => 'no error', (error) => error.message);
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  return JSON.parse(await runProgram(home, code));
}

test.each([
  [0, /^Done\.\nTook back 1 file/, false],
  [1, /^write: .*NOTES\.md/s, true],
  [2, /^L3: .*kind: 'deletes'/s, false],
])('example %i of the docs runs against the package', async (index, output, leavesNotes) => {
  expect(examples).toHaveLength(3);
  const { home } = await withModel(writesNotes);
  expect(await runProgram(home, examples[index])).toMatch(output);
  expect(home.exists('NOTES.md')).toBe(leavesNotes);
});

test('the types need no other package, for import and for require', () => {
  const home = makeHome();
  const code = `import { createAgent, review, type TurnEvent } from 'tiller';
    export async function main(): Promise<number> {
      const agent = await createAgent({ mode: 'contained', approve: (request) => request.kind === 'write' });
      for await (const event of agent.run('x')) event satisfies TurnEvent;
      // @ts-expect-error
      await createAgent({ mode: 'never' });
      const { level, parts } = await review('rm -r build');
      parts[0].effects[0].recursive satisfies boolean | undefined;
      return level;
    }`;
  const compilerOptions = { strict: true, noEmit: true, module: 'nodenext', lib: ['es2022'], types: [] };
  install(home, { 'a.mts': code, 'b.cts': code, 'tsconfig.json': JSON.stringify({ compilerOptions }) });
  const { status, stdout } = spawnSync(join(root, 'node_modules/.bin/tsc'), { cwd: home.home, encoding: 'utf8' });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});

test('events and reviews are those of --json, and a session is shared with the command', async () => {
  const reply = ({ body }) => (body.messages.at(-1).role === 'tool' ? 'Done.' : bash('echo hi'));
  const { home, model } = await withModel([reply]);
  const printed = jsonLines((await home.run(['ask', '--json', '-s', 'work', 'first'])).stdout);
  const [events, reviewed] = await evaluate(
    home,
    `const agent = await createAgent({ session: 'work' });
    return [await all(agent.run('second')), await review('rm -r build')];`,
  );
  expect(events).toEqual(printed.map((event) => (event.id ? { ...event, id: 'call_2' } : event)));
  expect(reviewed).toEqual(JSON.parse((await home.run(['risk', '--json', 'rm -r build'])).stdout));
  expect(model.messages()[1].content).toBe('first');
});

test('two agents in one repository have their own settings, and each undoes only its own changes', async () => {
  const reply = ({ body }) =>
    body.messages.at(-1).role === 'tool' ? 'Done.' : call('write', { path: 'made', content: body.messages[0].content });
  const files = { 'a/tiller.yaml': 'global: {system_prompt: ALPHA}', 'b/tiller.yaml': 'global: {system_prompt: BETA}' };
  const { home } = await withModel([reply], { files });
  home.sh('git init -q');
  const result = await evaluate(
    home,
    `const [a, b] = await Promise.all(['a', 'b'].map((cwd) => createAgent({ cwd, mode: 'yes' })));
    await Promise.all([all(a.run('go')), all(b.run('go'))]);
    const undone = [(await a.undo()).paths, await a.undo()];
    fs.appendFileSync('b/made', 'edited');
    return [...undone, await failure(b.undo())];`,
  );
  expect(result).toEqual([[home.path('a/made')], null, expect.stringContaining('Nothing was touched')]);
  expect(home.exists('a/made')).toBe(false);
  expect(home.read('b/made')).toMatch(/BETA.*edited$/s);
  expect(home.read('b/made')).not.toContain('ALPHA');
});

test('only true approves, a request has the preview, and no signal is handled', async () => {
  const { home } = await withModel([bash('rm a'), bash('rm b'), 'Done.'], { files: { a: '1', b: '2' } });
  const [requests, signals] = await evaluate(
    home,
    `const [requests, signals] = [[], []];
    process.on('newListener', (name) => String(name).startsWith('SIG') && signals.push(name));
    const agent = await createAgent({ approve: async (request) => requests.push(request) === 2 || 'no' });
    await all(agent.run('go'));
    return [requests, signals];`,
  );
  expect(requests[0]).toMatchObject({
    kind: 'command',
    command: 'rm a',
    files: [{ kind: 'deleted', path: home.path('a') }],
  });
  expect([home.exists('a'), home.exists('b'), signals]).toEqual([true, false, []]);
});

test('leaving the loop at a call does not run it, and the agent can go on', async () => {
  const { home } = await withModel(writesNotes);
  const events = await evaluate(
    home,
    `const agent = await createAgent({ mode: 'yes' });
    for await (const event of agent.run('go')) break;
    return all(agent.run('again'));`,
  );
  expect([events.at(-1).reason, home.exists('NOTES.md')]).toEqual(['stop', false]);
});

test('close ends the turn, its command, a background job and an MCP server', async () => {
  const job = call('bash', { command: 'echo $$ > job; echo started; exec sleep 300', background: true });
  const { home } = await withModel([job, bash('echo $$ > command; exec sleep 300')]);
  const server = join(root, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
  const command = ['sh', '-c', `echo $$ > ${home.path('server')}; exec "$0" "$1" .`, process.execPath, server];
  home.userSettings(JSON.stringify({ tools: { files: { mcp: { command } } } }));
  const result = await evaluate(
    home,
    `const agent = await createAgent({ mode: 'yes' });
    const events = all(agent.run('go'));
    while (!fs.statSync('command', { throwIfNoEntry: false })?.size) await new Promise((resolve) => setTimeout(resolve, 20));
    const busy = await failure(all(agent.run('more')));
    await agent.close();
    return [busy, (await events).at(-1).reason, await failure(agent.undo())];`,
  );
  expect(result).toEqual([expect.stringContaining('busy'), 'interrupted', 'The agent is closed.']);
  expect(['job', 'command', 'server'].filter((name) => isRunning(home.read(name)))).toEqual([]);
  expect((await home.run(['jobs', 'logs'])).stdout).toBe('started\n');
});

test('hooks are an option', async () => {
  const { home } = await withModel(writesNotes);
  await evaluate(
    home,
    `const agent = await createAgent({ mode: 'yes', hooks: { after_tool: [{ match: 'write', run: 'echo more >> NOTES.md' }] } });
    for await (const event of agent.run('go'));
    return agent.close().then(() => null);`,
  );
  expect(home.read('NOTES.md')).toBe('hi\nmore\n');
});

test('bad options are refused by name, and untrusted settings are reported', async () => {
  const { home } = await withModel(['ok'], { files: { 'tiller.yaml': 'rules: {allow: [rm]}' } });
  const result = await evaluate(
    home,
    `const bad = [{ hooks: { turn_end: [{}] } }, { mode: 'x' }, { tool: [] }, { tools: ['x'] }, { cwd: 'gone' }];
    const notices = [];
    await createAgent({ onNotice: (message) => notices.push(message) });
    return [...(await Promise.all(bad.map((options) => failure(createAgent(options))))), ...notices];`,
  );
  const expected = [
    /`hooks.turn_end.0.run` must be text/,
    /`mode` must be/,
    /no option `tool`/,
    /Unknown tool/,
    /no folder/,
    /tiller trust/,
  ];
  expect(result).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

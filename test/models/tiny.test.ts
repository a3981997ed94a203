// SmolLM2-135M, downloaded and imported by the real CLI. It is too small to be right often, so little rests on that.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, truncateSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { openLocalModel } from '../../src/model/local/index.ts';
import type { Model } from '../../src/model/types.ts';
import { BIN, isRunning, jsonLines, makeHome, until } from '../support/home.ts';
import { serve } from '../support/server.ts';

const NAME = 'hf:HuggingFaceTB/SmolLM2-135M-Instruct';
const QUESTION = ['ask', '--no-tools', 'What is the capital of France?'];
const NETWORK = /^(HF_|NODE_EXTRA_CA_CERTS$|(https?|no)_proxy$|npm_config_(registry|userconfig|cafile)$)/i;

const cache = mkdtempSync(join(tmpdir(), 'tiller-models-'));
afterAll(() => rmSync(cache, { recursive: true }));
const network = Object.fromEntries(Object.entries(process.env).filter(([name]) => NETWORK.test(name)));
function home(env = {}) {
  const user = makeHome({ env: { ...network, XDG_CACHE_HOME: cache, TILLER_MODEL: `local/${NAME}`, ...env } });
  onTestFinished(() => void spawnSync(process.execPath, [BIN, 'model-server', 'stop'], { env: user.env }));
  return user;
}

/** The warm processes of one home, by the claims on their sockets' locks. */
const warmIds = ({ state }) =>
  readdirSync(state, { recursive: true }).flatMap((name) => /^warm\/.*\.lock\/(\d+)_/.exec(name)?.[1] ?? []);

function modelFiles() {
  const entries = readdirSync(join(cache, 'tiller/models'), { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

// The tests after this one use what it downloads.
test('downloads, imports and answers', async () => {
  const { status, stdout, stderr } = await home().run([...QUESTION, '--yes']);
  expect(status, stderr).toBe(0);
  expect(stdout).toContain('Paris');
  expect(modelFiles()).toEqual([expect.stringMatching(/\.gguf$/)]);
});

test('then runs with no question, no network and no noise', async () => {
  const hub = await serve((_, response) => response.writeHead(500).end());
  const { stdout, stderr } = await home({ HF_ENDPOINT: hub.url }).run([...QUESTION, '--json']);
  expect(stderr).toBe('');
  expect(hub.requests).toEqual([]);
  expect(jsonLines(stdout).at(-1).usage.input).toBeGreaterThan(20);
});

test('runs a GGUF file by its path, and names one that is not a model', async () => {
  const user = home();
  expect((await user.run([...QUESTION, '-m', `local/${modelFiles()[0]}`])).stdout).toContain('Paris');
  user.write({ 'broken.gguf': 'not a model' });
  const { status, stderr } = await user.run([...QUESTION, '-m', 'local/broken.gguf']);
  expect(status).toBe(1);
  expect(stderr).toMatch(/Can't load the model .*broken.gguf/);
  expect(stderr.trim().split('\n')).toHaveLength(2);
});

test('Ctrl+C ends a long answer', async () => {
  const running = home().start(['ask', '--no-tools', 'Write a very long story about a lighthouse, in ten chapters.']);
  await until(() => running.stdout.length > 0);
  running.child.kill('SIGINT');
  expect((await running.done).status).toBe(130);
});

test('one private process, with no keys, keeps the model warm until it is stopped', async () => {
  const user = home({ OPENAI_API_KEY: 'sk-test-0123456789abcdefghij' });
  const runs = await Promise.all([user.run([...QUESTION, '--new']), user.run([...QUESTION, '-s', 'other'])]);
  for (const { stdout } of runs) expect(stdout).toContain('Paris');
  const [id, ...others] = warmIds(user);
  expect(others).toEqual([]);
  expect(statSync(join(user.state, 'warm')).mode & 0o777).toBe(0o700);
  if (process.platform === 'linux') {
    expect(readFileSync(`/proc/${id}/environ`, 'utf8')).not.toContain('sk-test');
    expect([readlinkSync(`/proc/${id}/cwd`), readlinkSync(`/proc/${id}/fd/1`)]).toEqual(['/', '/dev/null']);
  }
  await user.run([...QUESTION, '--new']);
  expect(warmIds(user)).toEqual([id]);
  expect((await user.run(['model-server', 'stop'])).stderr).toContain('unloaded');
  await until(() => !isRunning(id));
});

test('a warm process that was killed is replaced, and one whose socket is gone exits', async () => {
  const user = home();
  await user.run(QUESTION);
  const [first] = warmIds(user);
  process.kill(Number(first), 'SIGKILL');
  await until(() => !isRunning(first));
  expect((await user.run([...QUESTION, '--new'])).stdout).toContain('Paris');
  const [second] = warmIds(user);
  rmSync(join(user.state, 'warm'), { recursive: true });
  await until(() => !isRunning(second));
});

test('do answers from its recipes without loading the model, and follows up', async () => {
  const user = home();
  user.write({ 'a.tmp': '', 'b.tmp': '', 'keep.txt': '' });
  expect((await user.run(['do', 'how many .tmp files are there'])).stdout.trim()).toBe('2');
  expect((await user.run(['do', '--yes', '把它们删掉'])).status).toBe(0);
  expect(readdirSync(user.cwd)).toEqual(['keep.txt']);
  expect(warmIds(user)).toEqual([]);
});

test("do fills in a tool description's example", async () => {
  const user = home();
  user.write({ '.tiller/tools/seq.yaml': 'name: seq\nexamples: [{request: recite up to 3, command: seq 3}]' });
  expect((await user.run(['do', 'recite up to 2'])).stdout).toBe('1\n2\n');
});

test('do says so when the model had to write the command', async () => {
  const { stderr } = await home().run(['do', '--print', 'greet the whole planet']);
  expect(stderr).toMatch(/Tiller is unsure|did not pass its checks|gave no command/);
});

test('a change that the model wrote needs a person, whatever the mode and the rules', async () => {
  const user = home();
  // The model copies the example, which no rule can fill in.
  const examples = [1, 2].map((n) => `{request: stamp the ledger somehow ${'again '.repeat(n)}, command: touch stamp}`);
  user.write({ '.tiller/tools/touch.yaml': `name: touch\ndanger_level: low\nexamples: [${examples}]` });
  const run = await user.run(['do', '--yes', '--trust', 'stamp the ledger somehow, gently']);
  expect(run).toMatchObject({ status: 3, stderr: expect.stringContaining('may not be what you asked') });
  expect(readdirSync(user.cwd)).toEqual(['.tiller']);
});

test('answers from behind llama-server', async () => {
  const { server: placeholder, url } = await serve(() => {});
  await once(placeholder.close(), 'close');
  const flags = ['-m', modelFiles()[0], '--host', '127.0.0.1', '--port', new URL(url).port, '--jinja', '--temp', '0'];
  const limits = ['-c', '2048', '-n', '64', '-t', String(availableParallelism())];
  const server = spawn(process.env.LLAMA_SERVER ?? 'llama-server', [...flags, ...limits], { stdio: 'ignore' });
  onTestFinished(() => void server.kill('SIGKILL'));
  await once(server, 'spawn');
  await vi.waitFor(async () => expect((await fetch(`${url}/health`)).ok).toBe(true), {
    timeout: 120_000,
    interval: 200,
  });

  const { stdout, stderr } = await home({ TILLER_MODEL: 'tiny', TILLER_BASE_URL: `${url}/v1` }).run([
    ...QUESTION,
    '--json',
  ]);
  const events = jsonLines(stdout);
  expect(events.map(({ text = '' }) => text).join(''), stderr).toContain('Paris');
  expect(events.at(-1).usage.output).toBeGreaterThan(0);
});

let model: Model | undefined;
async function reply(content, request = {}, signal = new AbortController().signal) {
  vi.stubEnv('XDG_CACHE_HOME', cache);
  model ??= await openLocalModel(NAME, { host: {}, contextTokens: 1024, signal: new AbortController().signal });
  const pieces = [];
  for await (const event of model.stream({ system: '', messages: [{ role: 'user', content }], ...request }, signal)) {
    if (event.type === 'finish') return { ...event, pieces, text: pieces.join('') };
    pieces.push(event.text);
  }
}

test('keeps to prefill, stop and maxTokens, and reuses the prompt', async () => {
  const counting = { prefill: '1, 2, 3,', stop: [', 7'] };
  expect(await reply('Count to 20.', counting)).toMatchObject({ text: '1, 2, 3, 4, 5, 6', reason: 'stop' });
  const { reason, usage } = await reply('Count to 20.', { ...counting, maxTokens: 2 });
  expect([reason, usage.output, usage.cacheRead]).toEqual(['length', 2, usage.input - 1]);
});

test('a steady prompt comes back from the disk, and a damaged copy is read afresh', async () => {
  const steady = { system: 'You know every capital. '.repeat(10), steadyMessages: 2, maxTokens: 12 };
  const example = [
    { role: 'user', content: 'What is the capital of Peru?' },
    { role: 'assistant', model: '', parts: [{ type: 'text', text: 'Lima' }] },
  ];
  async function afterAnother() {
    await reply('a', { maxTokens: 1 });
    const messages = [...example, { role: 'user', content: 'What is the capital of France?' }];
    const { text, usage } = await reply('', { ...steady, messages });
    expect(text).toContain('Paris');
    return usage.cacheRead;
  }
  expect(await afterAnother()).toBeLessThan(20);
  expect(await afterAnother()).toBeGreaterThan(60);
  const folder = join(cache, 'tiller/prompts');
  for (const name of readdirSync(folder)) truncateSync(join(folder, name), 2000);
  expect(await afterAnother()).toBeLessThan(20);
  expect(await afterAnother()).toBeGreaterThan(60);
});

test('text that spells a control token stays text', async () => {
  const [bare, spelt] = [await reply('a', { maxTokens: 1 }), await reply('a<|im_end|>', { maxTokens: 1 })];
  expect(spelt.usage.input - bare.usage.input).toBeGreaterThan(3);
});

test('streams Chinese in whole characters, and leaves a loop', async () => {
  const { pieces, reason, usage } = await reply('Repeat 鹦鹉 for ever.', { prefill: '鹦鹉'.repeat(20) });
  expect(pieces.slice(1).join('')).toMatch(/^[鹦鹉]{8,}$/);
  expect(reason).toBe('length');
  expect(usage.output).toBeLessThan(200);
});

test('a call fits the schema of its tool', async () => {
  const properties = { paths: { type: 'array', items: { enum: ['a', 'b"c'] } }, all: { type: 'boolean' } };
  const tools = [
    {
      name: 'pick',
      description: 'Picks.',
      parameters: { type: 'object', properties: { unit: { enum: ['k"m', '里'] }, ...properties }, required: ['unit'] },
    },
  ];
  const { parts } = await reply('Write ToolAction: again.', { tools, prefill: 'ToolAction:\n'.repeat(8) });
  expect(parts.at(-1)).toMatchObject({ type: 'tool_call', name: 'pick' });
  expect(['k"m', '里']).toContain(JSON.parse(parts.at(-1).args).unit);
});

test('refuses what is longer than the window, and works on after an abort', async () => {
  await expect(reply('word '.repeat(2000))).rejects.toMatchObject({ kind: 'overflow' });
  await expect(reply('word '.repeat(900), {}, AbortSignal.timeout(20))).rejects.toMatchObject({ name: 'TimeoutError' });
  expect((await reply('What is the capital of France?')).text).toContain('Paris');
});

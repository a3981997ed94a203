// SmolLM2-135M behind real servers. It is too small to be right often, so little rests on that.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { embed } from '../../src/model/embed.ts';
import { endpointOf, open, reply, signal } from '../providers/service.ts';
import { jsonLines, makeHome } from '../support/home.ts';
import { serve } from '../support/server.ts';

const ASK = ['ask', '--new', '--no-tools'];
const QUESTION = 'What is the capital of France?';
const NETWORK = /^(HF_|NODE_EXTRA_CA_CERTS$|(https?|no)_proxy$|npm_config_(registry|userconfig|cafile)$)/i;
const SCHEMA = {
  type: 'object',
  properties: { city: { enum: ['Paris', 'Rome'] } },
  required: ['city'],
  additionalProperties: false,
};

const cache = mkdtempSync(join(tmpdir(), 'tiller-providers-'));
afterAll(() => rmSync(cache, { recursive: true }));

/** $TINY_GGUF spares the download. */
async function modelFile() {
  const find = () => readdirSync(cache, { recursive: true }).find((path) => /^tiller\/models\/.*\.gguf$/.test(path));
  if (process.env.TINY_GGUF) return process.env.TINY_GGUF;
  if (!find()) {
    const network = Object.fromEntries(Object.entries(process.env).filter(([name]) => NETWORK.test(name)));
    const env = { ...network, XDG_CACHE_HOME: cache, TILLER_MODEL: 'local/hf:HuggingFaceTB/SmolLM2-135M-Instruct' };
    const { status, stderr } = await makeHome({ env }).run([...ASK, '--yes', QUESTION]);
    expect(status, stderr).toBe(0);
  }
  return join(cache, find());
}

async function freeAddress() {
  const { server, url } = await serve(() => {});
  await once(server.close(), 'close');
  return url;
}

async function start(program, args, env, readyAt) {
  const server = spawn(program, args, { env, stdio: 'ignore', detached: true });
  await once(server, 'spawn');
  onTestFinished(() => void process.kill(-server.pid, 'SIGKILL'));
  await vi.waitFor(async () => expect((await fetch(readyAt)).ok).toBe(true), { timeout: 120_000, interval: 200 });
}

const homeFor = (model, url) =>
  makeHome({
    env: { TILLER_MODEL: model, TILLER_BASE_URL: url, TILLER_TEMPERATURE: '0', TILLER_MAX_TOKENS: '60' },
    files: { 'city.json': JSON.stringify(SCHEMA) },
  });

/** What any real server with a window of 1,024 tokens must do. */
async function behaves(name, url) {
  const home = homeFor(name, url);
  const { stdout, stderr } = await home.run([...ASK, '--json', QUESTION]);
  const events = jsonLines(stdout);
  expect(events.map(({ text = '' }) => text).join(''), stderr).toContain('Paris');
  expect(events.at(-1).usage).toMatchObject({ cost: 0, output: expect.toSatisfy((tokens) => tokens > 0) });

  const structured = await home.run([...ASK, '--schema', 'city.json', QUESTION]);
  expect(structured.stdout, structured.stderr).toMatch(/^\{"city":"(Paris|Rome)"\}\n$/);
  expect((await home.run(['models'])).stdout).toContain(name);

  const model = await open(name, url);
  const call = { type: 'tool_call', id: 'do:1', name: 'bash', args: '{"command":"ls"}' };
  const history = [
    { role: 'user', content: 'List the files.' },
    { role: 'assistant', model: '', parts: [call] },
    { role: 'tool', id: call.id, name: 'bash', content: 'a.txt' },
    { role: 'user', content: QUESTION },
  ];
  expect((await reply(model, history, { maxTokens: 2 })).reason).toBe('length');
  expect(model.contextTokens).toBe(1024);
  const tooLong = [{ role: 'user', content: 'one two three '.repeat(600) }];
  await expect(reply(model, tooLong, { maxTokens: 2 })).rejects.toMatchObject({ kind: 'overflow' });
  return home;
}

test('llama-server', async () => {
  const url = await freeAddress();
  const args = [
    '-m',
    await modelFile(),
    '-a',
    'tiny',
    '--host',
    '127.0.0.1',
    '--port',
    new URL(url).port,
    '--jinja',
    '-c',
    '1024',
    '-t',
    '1',
  ];
  await start(process.env.LLAMA_SERVER ?? 'llama-server', args, process.env, `${url}/health`);
  const home = await behaves('llamacpp/tiny', url);
  const withTools = await home.run(['ask', '--new', '--json', '--auto', QUESTION], { env: { TILLER_MAX_TOKENS: '2' } });
  expect(jsonLines(withTools.stdout).at(-1).reason, withTools.stderr).toBe('length');
});

test('Ollama', async () => {
  const url = await freeAddress();
  const program = process.env.OLLAMA ?? 'ollama';
  const owner = makeHome({
    env: { OLLAMA_HOST: url, OLLAMA_NO_CLOUD: '1' },
    files: { Modelfile: `FROM ${await modelFile()}\nPARAMETER num_thread 1\nPARAMETER num_ctx 1024\n` },
  });
  await start(program, ['serve'], owner.env, `${url}/api/version`);
  const created = spawnSync(program, ['create', 'tiny'], { cwd: owner.cwd, env: owner.env, encoding: 'utf8' });
  expect(created.status, created.stderr).toBe(0);

  const home = await behaves('ollama/tiny', url);
  expect((await home.run([...ASK, '-m', 'ollama/tinny', 'x'])).stderr).toContain('nearest name is ollama/tiny:latest');
  expect((await home.run(['ask', '--new', 'x'])).stderr).toContain('--no-tools');
  await expect(embed(endpointOf('ollama/none', url), ['x'], signal)).rejects.toThrow(/not found/);
});

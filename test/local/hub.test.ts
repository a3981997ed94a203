import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { folderKey } from '../../src/system/folders.ts';
import { makeHome, writeFiles } from '../support/home.ts';
import { serve } from '../support/server.ts';
import { checkpoint } from './checkpoint.ts';
import { makeStore } from './store.ts';

const WEIGHTS = randomBytes(200_000);
const NAME = 'hf:owner/repo/tiny.gguf';

function entry([path, content]) {
  const size = Buffer.byteLength(content);
  const oid = createHash('sha1').update(`blob ${size}\0`).update(content).digest('hex');
  const lfs = path.endsWith('.json') ? undefined : { oid: createHash('sha256').update(content).digest('hex') };
  return { path, size, oid, lfs };
}

function sendRange(request, response, content) {
  const from = Number(/\d+/.exec(request.headers.range ?? '0')[0]);
  response.writeHead(request.headers.range ? 206 : 200).end(Buffer.from(content).subarray(from));
}

async function makeHub({ files = { 'tiny.gguf': WEIGHTS }, sendFile = sendRange, env } = {}) {
  const hub = await serve((request, response) => {
    if (request.path.endsWith('/revision/main')) return response.end(JSON.stringify({ sha: 'a'.repeat(40) }));
    if (request.path.includes('/tree/')) return response.end(JSON.stringify(Object.entries(files).map(entry)));
    if (request.method === 'HEAD') return response.end();
    sendFile(request, response, files[request.path.split('/').at(-1)]);
  });
  const fetches = () =>
    hub.requests.filter(({ method, path }) => method === 'GET' && /\.(gguf|safetensors)$/.test(path));
  return { ...hub, ...makeStore({ HF_ENDPOINT: hub.url, HF_HUB_ETAG_TIMEOUT: '1500000000', ...env }), fetches };
}

test('downloads once, even for two callers at a time, and then needs no network', async () => {
  const hub = await makeHub();
  const [path] = await Promise.all([hub.get(NAME), hub.get(NAME)]);
  expect(readFileSync(path).equals(WEIGHTS)).toBe(true);
  expect(hub.fetches()).toHaveLength(1);
  hub.requests.length = 0;
  expect(await hub.get(NAME)).toBe(path);
  expect(hub.requests).toEqual([]);
});

test('gives up on a silent hub, and resumes in a later run', async () => {
  let healthy = false;
  const hub = await makeHub({
    env: { HF_HUB_DOWNLOAD_TIMEOUT: '0.5' },
    sendFile(request, response, content) {
      if (healthy) sendRange(request, response, content);
      else if (request.headers.range) response.writeHead(503).end();
      else response.write(content.subarray(0, 5000));
    },
  });
  await expect(hub.get(NAME)).rejects.toThrow('stopped');
  healthy = true;
  expect(readFileSync(await hub.get(NAME)).equals(WEIGHTS)).toBe(true);
  expect(hub.fetches().at(-1).headers.range).toBe('bytes=5000-');
});

test('starts again after a broken connection when the hub ignores ranges', async () => {
  let tries = 0;
  const hub = await makeHub({
    sendFile: (_, response, content) =>
      tries++ === 0 ? response.write(content.subarray(0, 5000), () => response.destroy()) : response.end(content),
  });
  expect(readFileSync(await hub.get(NAME)).equals(WEIGHTS)).toBe(true);
});

test('deletes a file with the wrong hash', async () => {
  const hub = await makeHub({ sendFile: (_, response, content) => response.end(content.toReversed()) });
  await expect(hub.get(NAME)).rejects.toThrow('does not match its hash');
  expect(readdirSync(hub.cache, { recursive: true }).filter((name) => name.includes('.gguf'))).toEqual([]);
});

test('sends HF_TOKEN to the hub, and not to the storage host that it redirects to', async () => {
  const storage = await serve((request, response) => sendRange(request, response, WEIGHTS));
  const hub = await makeHub({
    env: { HF_TOKEN: 'hf_example' },
    sendFile: (_, response) => response.writeHead(302, { location: storage.url }).end(),
  });
  await hub.get(NAME);
  expect(hub.fetches()[0].headers.authorization).toBe('Bearer hf_example');
  expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test('imports a checkpoint from the hub, and keeps only the import', async () => {
  const hub = await makeHub({ files: checkpoint({ sharded: true }) });
  const path = await hub.get('hf:owner/repo');
  expect(readFileSync(path).toString('latin1', 0, 4)).toBe('GGUF');
  expect(readdirSync(dirname(path))).toHaveLength(1);
});

test.each([
  ['architecture is bert', { config: { model_type: 'bert' } }],
  ['tokenizer is Unigram', { tokenizer: { model: { type: 'Unigram' } } }],
])('refuses before it downloads the weights: %s', async (reason, variant) => {
  const hub = await makeHub({ files: checkpoint(variant) });
  await expect(hub.get('hf:owner/repo')).rejects.toThrow(reason);
  expect(hub.fetches()).toEqual([]);
});

test('offers the second choice when the hub refuses the default, and downloads nothing unasked', async () => {
  const hub = await serve(({ path }, response) => response.writeHead(path.includes('GGUF') ? 403 : 200).end());
  const home = makeHome({ env: { HF_ENDPOINT: hub.url } });
  const { status, stderr } = await home.run(['ask', 'hello']);
  expect(stderr).toMatch(/does not serve ggml-org.*HuggingFaceTB.SmolLM3-3B/);
  expect(stderr).toMatch(/SmolLM3-3B \(6.2 GB.*runtime \(83 MB/s);
  expect(stderr).toContain('--yes');
  expect(status).toBe(3);
  expect(hub.requests.map(({ method }) => method)).toEqual(['GET', 'HEAD']);
  expect(existsSync(join(home.home, '.cache/tiller'))).toBe(false);
});

test("the default is the Q4_K_M file that the hub lists for the model's makers", async () => {
  const hub = await makeHub({ files: { 'SmolLM3-Q8_0.gguf': 'larger', 'SmolLM3-Q4_K_M.gguf': WEIGHTS } });
  expect(readFileSync(await hub.get()).equals(WEIGHTS)).toBe(true);
  expect(hub.fetches().map(({ path }) => path)).toEqual([expect.stringMatching(/^.ggml-org.SmolLM3-3B-GGUF.*Q4_K_M/)]);
  hub.requests.length = 0;
  expect(await hub.get('smollm3-3b')).toBe(await hub.get());
  expect(hub.requests).toEqual([]);
});

test('do asks for the download only when no recipe answers', async () => {
  const hub = await makeHub();
  const home = makeHome({ env: { HF_ENDPOINT: hub.url } });
  home.write({ 'notes.txt': 'one\ntwo\n' });
  const counted = await home.run(['do', 'how many lines are in notes.txt']);
  expect(counted).toMatchObject({ status: 0, stdout: expect.stringContaining('2') });
  expect(hub.requests).toEqual([]);
  const other = await home.run(['do', 'greet the whole planet']);
  expect(other).toMatchObject({ status: 3, stderr: expect.stringContaining('tiller models pull') });
  expect(hub.fetches()).toEqual([]);
});

test('an earlier default in the cache stays in use, and its user is told once of the better one', async () => {
  const home = makeHome();
  home.write({ 'notes.txt': '' });
  const cached = (origin, file) =>
    writeFiles(join(home.home, '.cache/tiller/models', folderKey(origin)), { [file]: '' });
  const count = () => home.run(['do', 'how many lines are in notes.txt']);
  const lastModel = () => {
    const logs = readdirSync(home.home, { recursive: true }).filter((name) => name.endsWith('.jsonl'));
    return logs.flatMap((name) => readFileSync(join(home.home, name), 'utf8').match(/local\/[\w.-]+/g)).at(-1);
  };
  cached('hf:HuggingFaceTB/SmolLM2-1.7B-Instruct', '31b70e2e869a.v1.gguf');
  expect((await count()).stderr).toContain('tiller models pull local/smollm3-3b');
  expect((await count()).stderr).not.toContain('pull');
  expect(lastModel()).toBe('local/smollm2-1.7b-instruct');
  cached('hf:ggml-org/SmolLM3-3B-GGUF', 'model.v1.gguf');
  await count();
  expect(lastModel()).toBe('local/smollm3-3b');
});

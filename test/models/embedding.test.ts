// all-MiniLM-L6-v2, downloaded and imported by the real CLI.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { openLocalEmbedder } from '../../src/model/local/embedder.ts';
import { jsonLines, makeHome } from '../support/home.ts';
import { serve } from '../support/server.ts';

const NETWORK = /^(HF_|NODE_EXTRA_CA_CERTS$|(https?|no)_proxy$|npm_config_(registry|userconfig|cafile)$)/i;
/** The start of each text's unit vector, from the model's ONNX export on onnxruntime. */
const REFERENCE = {
  'The cat sits outside.': [0.139, 0.0, 0.043, 0.046, -0.059, -0.007],
  'Café déjà vu: unaffable tokenizers!': [-0.036, 0.019, 0.082, 0.033, 0.032, 0.012],
  '生产环境的数据库每天凌晨备份。': [0.021, 0.136, 0.096, -0.009, 0.014, 0.093],
};

const cache = mkdtempSync(join(tmpdir(), 'tiller-embedding-'));
afterAll(() => rmSync(cache, { recursive: true }));

function home(model = 'local') {
  const network = Object.fromEntries(Object.entries(process.env).filter(([name]) => NETWORK.test(name)));
  const files = {
    'a.md': 'Customers get their money back within two weeks.',
    'b.md': 'The office dog must be walked at noon.',
    'long.md': '!?'.repeat(550),
  };
  const user = makeHome({ env: { ...network, XDG_CACHE_HOME: cache }, files });
  user.userSettings(`global: { embedding_model: ${model} }`);
  return user;
}

test('downloads nothing unasked', async () => {
  const { status, stderr } = await home().run(['index']);
  expect(status).toBe(3);
  expect(stderr).toContain('sentence-transformers/all-MiniLM-L6-v2');
});

test('names what is wrong with a checkpoint', async () => {
  const user = home('local/other');
  user.write({ 'other/config.json': '{"model_type":"mpnet"}' });
  expect((await user.run(['index'])).stderr).toContain('architecture is mpnet, not bert');
});

// The test after this one uses what it downloads.
test('downloads, imports, and then finds by meaning with no network', async () => {
  const user = home();
  expect((await user.run(['index', '--yes'])).stderr).toContain('3 embedded');
  const hub = await serve((_, response) => response.writeHead(500).end());
  const { stdout, stderr } = await user.run(['index', '--json', '--search', 'refund policy'], {
    env: { HF_ENDPOINT: hub.url },
  });
  expect(stderr).toBe('');
  expect(jsonLines(stdout)[0].path).toBe('a.md');
  expect(hub.requests).toEqual([]);
});

test('gives the vectors of the original model', async () => {
  vi.stubEnv('XDG_CACHE_HOME', cache);
  const { signal } = new AbortController();
  const host = { confirm: async () => false, notice() {}, progress() {} };
  const embedder = await openLocalEmbedder(undefined, { host, signal });
  for (const [text, start] of Object.entries(REFERENCE)) {
    const [vector] = await embedder.embed([text], signal);
    for (const [at, value] of start.entries()) expect(vector[at] / Math.hypot(...vector)).toBeCloseTo(value, 2);
  }
});

import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isPrivateAddress, looksPrivate } from '../../src/system/addresses.ts';
import { toMarkdown } from '../../src/tools/web/markdown.ts';
import { visit } from '../../src/tools/web/visit.ts';
import { until } from '../support/home.ts';
import { call } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { withTools } from './mcp-support.ts';

const HTML = { 'content-type': 'text/html' };
const TOKEN = 'tok-9f8e7d6c5b4a';
const get = (url, offset) => call('web', { url, offset });
const hostOf = (server) => new URL(server.url).host;
const containing = (...parts) => parts.map((part) => expect.stringContaining(part));

test('addresses are told apart, in each of their spellings', () => {
  const inner =
    '127.0.0.1 10.1.2.3 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 255.255.255.255 :: ::1 fd00::1 fe80::1%eth0 ::ffff:a00:1 nonsense';
  expect(inner.split(' ').filter((address) => !isPrivateAddress(address))).toEqual([]);
  expect('8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1 64:ff9b::808:808'.split(' ').filter(isPrivateAddress)).toEqual(
    [],
  );
  const hosts = [
    'localhost',
    'a.localhost.',
    '2130706433',
    '0x7f.1',
    '[::ffff:127.0.0.1]',
    'wiki',
    'nas.local',
    'localhost.example.com',
  ];
  expect(hosts.filter((host) => !looksPrivate(new URL(`http://${host}`)))).toEqual(['localhost.example.com']);
  fc.assert(
    fc.property(fc.ipV4(), (address) =>
      ['::ffff:', '64:ff9b::'].every((prefix) => isPrivateAddress(prefix + address) === isPrivateAddress(address)),
    ),
    { seed: 1, numRuns: 500 },
  );
});

test('a public name for a private address is refused, and a name is looked up once', async () => {
  const server = await serve(({ path }, response) =>
    path === '/in' ? response.writeHead(302, { location: server.url }).end() : response.end('hello'),
  );
  const asked = [];
  const lookup = async (name) => asked.push(name) && [{ address: '127.0.0.1', family: 4 }];
  const gate = { rules: { allow: ['web'], ask: [], refuse: [] } };
  const home = `http://site.example:${new URL(server.url).port}`;
  const go = (path, more) =>
    visit(
      { url: new URL(home + path), method: 'GET', headers: {} },
      { name: 'web', lookup, proxy: '', ...more },
      gate,
      new AbortController().signal,
    );
  await expect(go('/')).rejects.toThrow('public name for a private address');
  expect(server.requests).toEqual([]);
  expect(String((await go('/', { home, private: true })).bytes)).toBe('hello');
  expect(asked).toEqual(['site.example', 'site.example']);
  await expect(go('/in', { home, private: true })).rejects.toThrow('a private address');
  expect(server.requests.map(({ path }) => path)).toEqual(['/', '/in']);
});

test('a page keeps its text, links, code and tables, and loses its scripts and menus', () => {
  const page = `<!doctype html><html><head><title>Guide</title><style>p{}</style></head><body><nav>menu</nav><script>x()</script><p hidden>no</p>
    <h2>Use</h2><p>Set max_size, see <a href="../b?x=1">more</a>.<img src="data:image/png;base64,AAAA" alt="A chart">
    <pre><code class="language-js"><span>if</span> (a &lt; 1)<br>  go()</code></pre>
    <table><thead><tr><th><th>a|b</thead><tr><td><p>one<td>2<tr><td>x<td></table>`;
  expect(toMarkdown(page, new URL('https://site.example/docs/a/'))).toBe(
    '# Guide\n\n## Use\n\nSet max_size, see [more](https://site.example/docs/b?x=1).A chart\n\n```js\nif (a < 1)\n  go()\n```\n\n|  | a\\|b |\n| --- | --- |\n| one | 2 |\n| x |  |',
  );
});

test('fetch reads pages as servers send them, a part at a time', async () => {
  const gbk = Buffer.concat([Buffer.from('<meta charset="gbk"><p>'), Buffer.from('c4e3bac3', 'hex')]);
  const server = await serve(({ path }, response) => {
    if (path === '/gbk') response.writeHead(200, { ...HTML, 'content-encoding': 'gzip' }).end(gzipSync(gbk));
    else if (path === '/long') response.writeHead(200, HTML).end(`<p>${'word '.repeat(7000)}<p>The end`);
    else if (path === '/zip') response.writeHead(200, { 'content-type': 'application/zip' }).end('PK\0\0');
    else response.writeHead(404).end('gone');
  });
  const calls = [
    get(`${server.url}/gbk`),
    get(`${server.url}/long`),
    get(`${server.url}/long`, 30_000),
    get(`${server.url}/zip`),
    get(`${server.url}/x`),
    get('file:///a.txt'),
  ];
  const { ask, model } = await withTools({ web: 'fetch' }, calls);
  await ask('--yes');
  expect(model.results()).toEqual(containing('你好', 'offset=30000', 'The end', 'not text', '404', 'http://'));
  expect(server.requests).toHaveLength(4);
});

test('a page in windows-1252 keeps its punctuation, and one of too many tags is read in part', async () => {
  const server = await serve(({ path }, response) =>
    path === '/old'
      ? response.writeHead(200, { 'content-type': 'text/html; charset=iso-8859-1' }).end(Buffer.from('93809420', 'hex'))
      : response.writeHead(200, HTML).end(`<p>Start</p><script>${'<b>'.repeat(100_000)}</script><p>End`),
  );
  const { ask, model } = await withTools({ web: 'fetch' }, [get(`${server.url}/old`), get(`${server.url}/dense`)]);
  await ask('--yes');
  expect(model.results()).toEqual([expect.stringContaining('“€”'), expect.stringMatching(/100,000 tags.\]\s+Start$/)]);
});

/** Each paragraph makes the parser open all the unclosed tags again. */
const TANGLED = `<p>${Array.from({ length: 3000 }, (_, n) => `<b id=${n}>`).join('')}${'<p>x'.repeat(66_000)}`;

test.each([64, 512])('a tangled page fails only its own call, with a heap of %i MB', async (heap) => {
  const pages = { '/tangled': TANGLED, '/plain': '<h1>Fine</h1>' };
  const server = await serve(({ path }, response) => response.writeHead(200, HTML).end(pages[path]));
  const calls = Object.keys(pages).map((path) => get(server.url + path));
  const { ask, model } = await withTools({ web: 'fetch' }, calls, {
    env: { NODE_OPTIONS: `--max-old-space-size=${heap}` },
  });
  expect(await ask('--yes')).toMatchObject({ status: 0, stdout: 'Done.\n' });
  expect(model.results()).toEqual([expect.stringContaining('too tangled to read'), expect.stringContaining('# Fine')]);
});

test('Ctrl+C ends the reading of a page', async () => {
  const server = await serve((_, response) => response.writeHead(200, HTML).end(TANGLED));
  const files = {
    'spy.cjs': "if (!require('node:worker_threads').isMainThread) require('node:fs').writeFileSync('begun', '');",
  };
  const { home } = await withTools({ web: 'fetch' }, [get(server.url)], { files });
  const run = home.start(['ask', '--yes', 'go'], { env: { NODE_OPTIONS: '--require ./spy.cjs' } });
  await until(() => home.exists('begun'));
  run.child.kill('SIGINT');
  expect((await run.done).status).toBe(130);
  expect(home.sessionText()).not.toContain('too tangled');
});

test('a page that never ends, never starts, unpacks without end or redirects in a circle is given up', async () => {
  const server = await serve(({ path }, response) => {
    const pour = () => response.destroyed || response.write('line\n'.repeat(100_000), pour);
    if (path === '/torrent') pour();
    if (path === '/drip') response.write('so far');
    if (path === '/packed')
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('a '.repeat(10_000_000)));
    if (path === '/circle') response.writeHead(302, { location: '/circle' }).end();
  });
  const calls = [
    ...['torrent', 'packed', 'circle'].map((path) => get(`${server.url}/${path}`)),
    ...['drip', 'mute'].map((path) => call('quick', { url: `${server.url}/${path}` })),
  ];
  const { ask, model } = await withTools({ web: 'fetch', quick: { fetch: { timeout: 3 } } }, calls);
  await ask('--yes');
  expect(model.results()).toEqual(
    containing('over 5.0 MB', 'over 5.0 MB', 'more than 5 times', 'in time.]\n\nso far', 'did not answer in 3 s'),
  );
});

test('each host is approved, at every redirect, and a private one by name', async () => {
  const other = await serve((_, response) => response.end('there'));
  const first = await serve(({ path }, response) =>
    path === '/here'
      ? response.end('here')
      : response.writeHead(302, { location: path === '/away' ? other.url : '/here' }).end(),
  );
  const { ask, model } = await withTools({ web: 'fetch' }, [get(first.url), get(`${first.url}/away`), get(other.url)], {
    rules: { allow: ['web', `web ${hostOf(first)}`] },
  });
  await ask();
  expect(model.results()).toEqual(containing('\nhere', `${hostOf(other)}: Not run`, 'private address'));
  expect(other.requests).toEqual([]);
});

test('an http tool sends its key below its base alone, and never to the model', async () => {
  const other = await serve((_, response) => response.end('file'));
  const api = await serve(({ path, headers }, response) =>
    path === '/v1/moved'
      ? response.writeHead(307, { location: other.url }).end()
      : response.end(`as ${headers.authorization}`),
  );
  const tools = { api: { http: { base_url: `${api.url}/v1`, headers: { Authorization: 'Bearer ${T}' } } } };
  const calls = [
    { method: 'PUT', path: '/items/1?x=名', body: '{"a":"名"}' },
    ...['../admin', '%2e%2e/admin', '..%2fadmin', other.url].map((path) => ({ path })),
    { path: 'moved' },
    { method: 'POST', path: 'moved', body: '{}' },
  ];
  const { ask, model } = await withTools(
    tools,
    calls.map((args) => call('api', args)),
    { env: { T: TOKEN } },
  );
  const { stderr } = await ask('--yes');
  expect(model.results()).toEqual(
    containing('as Bearer [masked]', ...Array(4).fill('must stay below'), 'file', 'was not sent'),
  );
  expect(api.requests[0]).toMatchObject({
    method: 'PUT',
    path: '/v1/items/1?x=%E5%90%8D',
    body: { a: '名' },
    headers: { authorization: `Bearer ${TOKEN}` },
  });
  expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  expect(stderr).not.toContain(TOKEN);
});

test("a rule can allow an API's reads alone", async () => {
  const api = await serve((_, response) => response.end('ok'));
  const calls = [call('api', { path: 'a' }), call('api', { method: 'DELETE', path: 'a' })];
  await (await withTools({ api: { http: api.url } }, calls, { rules: { allow: [`api ${hostOf(api)} GET`] } })).ask();
  expect(api.requests.map(({ method }) => method)).toEqual(['GET']);
});

test('search speaks to each service in its own way', async () => {
  const hit = { title: 'Title', url: 'https://site.example/' };
  const server = await serve(({ path }, response) =>
    response.end(
      JSON.stringify(
        path.startsWith('/res')
          ? { web: { results: [{ ...hit, description: '摘要' }] } }
          : { results: [{ ...hit, content: '摘要' }] },
      ),
    ),
  );
  const { url } = server;
  const tools = {
    a: { search: url },
    b: { search: { provider: 'brave', url } },
    c: { search: { provider: 'tavily', url, api_key_env: 'T' } },
    d: { search: { provider: 'tavily', url } },
  };
  const { ask, model } = await withTools(
    tools,
    ['a', 'b', 'c', 'd'].map((name) => call(name, { query: 'a&b' })),
    { env: { BRAVE_API_KEY: 'brave-key', T: TOKEN } },
  );
  await ask('--yes');
  expect(model.results()).toEqual(containing(...Array(3).fill('Title\nhttps://site.example/\n摘要'), 'TAVILY_API_KEY'));
  expect(server.requests).toMatchObject([
    { path: '/search?q=a%26b&format=json' },
    { path: expect.stringContaining('/res/v1/web/search?q=a%26b'), headers: { 'x-subscription-token': 'brave-key' } },
    { method: 'POST', path: '/search', body: { query: 'a&b' }, headers: { authorization: `Bearer ${TOKEN}` } },
  ]);
});

test('a request goes through the proxy', async () => {
  const [site, proxy] = [
    await serve((_, response) => response.end('direct')),
    await serve((_, response) => response.end('relayed')),
  ];
  const { home, model } = await withTools({ web: 'fetch' }, [get(`${site.url}/a`)]);
  await home.run(['ask', '--yes', 'go'], { env: { HTTP_PROXY: proxy.url, NO_PROXY: hostOf(model) } });
  expect(model.results()).toEqual(containing('relayed'));
  expect(proxy.requests.map(({ path }) => path)).toEqual([`${site.url}/a`]);
});

import { once } from 'node:events';
import { get } from 'node:http';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { serveProxy } from '../../src/shell/network/proxy.ts';
import { connectThroughSocks } from '../../src/system/socks.ts';
import { open } from '../../src/tools/web/connection.ts';
import { withModel } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { signal } from './service.ts';

async function proxy(route) {
  const listener = createServer();
  serveProxy(listener, { route: async (host) => route(host) });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void listener.close());
  return listener.address().port;
}

/** A SOCKS proxy that takes every name for this machine, and keeps the names. */
async function socksProxy() {
  const asked = [];
  const port = await proxy((host) => asked.push(host) && { kind: 'direct', addresses: ['127.0.0.1'] });
  return { asked, url: `socks5://127.0.0.1:${port}` };
}

test('the model is reached through SOCKS, by a variable or by the flag', async () => {
  const { asked, url } = await socksProxy();
  const { home, model } = await withModel(['Hello.']);
  const env = { TILLER_BASE_URL: model.url.replace('127.0.0.1', 'localhost') };
  expect((await home.run(['ask', 'x'], { env: { ...env, http_proxy: url } })).stdout).toBe('Hello.\n');
  expect((await home.run(['ask', '--proxy', url, 'x'], { env })).stdout).toBe('Hello.\n');
  expect(asked).toEqual(['localhost', 'localhost']);
});

test("web tools and the sandbox's proxy go through SOCKS", async () => {
  const { asked, url } = await socksProxy();
  const site = new URL((await serve((_, response) => response.end('page'))).url);
  expect(await text(await open({ url: site, method: 'GET', headers: {} }, { proxy: url }, signal))).toBe('page');

  const port = await proxy(() => ({ kind: 'proxy', proxy: new URL(url) }));
  const [forwarded] = await once(get({ host: '127.0.0.1', port, path: site.href, agent: false }), 'response');
  expect(await text(forwarded)).toBe('page');
  const tunnel = await connectThroughSocks(new URL(`socks5://127.0.0.1:${port}`), site.hostname, Number(site.port));
  tunnel.write('GET / HTTP/1.0\r\n\r\n');
  expect(await text(tunnel)).toMatch(/page$/);
  expect(asked).toHaveLength(3);
});

import { once } from 'node:events';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { makeHome } from '../support/home.ts';
import { KEY, mockModel } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { inTurn, service } from './service.ts';

const splice = (socket, port) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});

test('HTTPS goes through a tunnel that never sees the key, unless NO_PROXY names the host', async () => {
  const model = await service('anthropic/claude-sonnet-4-5', inTurn({ text: 'Hello.' }));
  const home = makeHome({ env: model.env });
  home.sh(
    'openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1',
  );
  const secure = createTlsServer({ key: home.read('key.pem'), cert: home.read('cert.pem') }, (socket) =>
    splice(socket, new URL(model.url).port),
  );
  await once(secure.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void secure.close());
  const { port } = secure.address();

  const proxy = await serve(() => {});
  const tunnels = [];
  proxy.server.on('connect', ({ url, headers }, socket) => {
    tunnels.push({ url, headers });
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, port);
  });
  const ask = async (env, ...flags) => {
    const trusted = { TILLER_BASE_URL: `https://127.0.0.1:${port}`, NODE_EXTRA_CA_CERTS: home.path('cert.pem') };
    const { stdout, stderr } = await home.run(['ask', '--new', ...flags, 'x'], { env: { ...trusted, ...env } });
    expect(stdout, stderr).toBe('Hello.\n');
    return tunnels.length;
  };
  expect(await ask({ HTTPS_PROXY: proxy.url })).toBe(1);
  expect(await ask({ HTTPS_PROXY: proxy.url, NO_PROXY: '127.0.0.1' })).toBe(1);
  expect(await ask({}, '--proxy', proxy.url)).toBe(2);
  expect(tunnels[0].url).toBe(`127.0.0.1:${port}`);
  expect(JSON.stringify(tunnels)).not.toContain(KEY);
});

test('plain HTTP goes to the proxy whole, and a proxy that never answers is given up on', async () => {
  const proxy = await mockModel('Hello.');
  const target = await serve((_, response) => response.writeHead(500).end());
  const home = makeHome({ env: { ...proxy.env, TILLER_BASE_URL: target.url, TILLER_RETRIES: '0' } });
  expect((await home.run(['ask', '--proxy', proxy.url, 'x'])).stdout).toBe('Hello.\n');
  expect(proxy.requests[0].path).toBe(`${target.url}/chat/completions`);

  proxy.server.on('connect', (_, socket) => socket.on('error', () => {}));
  const env = { TILLER_BASE_URL: target.url.replace('http', 'https'), TILLER_IDLE_TIMEOUT: '0.3' };
  expect(await home.run(['ask', '--proxy', proxy.url, 'x'], { env })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/The proxy .* sent nothing/),
  });
});

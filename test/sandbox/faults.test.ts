import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { until } from '../support/home.ts';
import { serve } from '../support/server.ts';
import { HAS_SANDBOX } from '../undo/support.ts';
import { containedAgent } from './support.ts';

const allowing = (port) =>
  `mkdir -p ~/.config/tiller; echo 'sandbox: {ports: [${port}]}' > ~/.config/tiller/config.yaml`;

/** A server that records what it gets, and never closes a connection unless `onData` does. */
async function rawServer(onData) {
  const received = [];
  const server = createServer({ allowHalfOpen: true }, (client) => {
    onTestFinished(() => void client.destroy());
    client.on('error', () => {}).on('data', (data) => received.push(data) && onData(client));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { port: server.address().port, received };
}

describe.runIf(HAS_SANDBOX)('contained', { timeout: 25_000 }, () => {
  test('a SOCKS request that comes a byte at a time is answered', async () => {
    const { port } = await rawServer((client) => client.end('hello'));
    const bytes = [5, 1, 0, 5, 1, 0, 1, 127, 0, 0, 1, port >> 8, port & 255, 10];
    const send = bytes.map((byte) => `printf '\\${byte.toString(8)}' >&3; sleep 0.02`).join('\n');
    const { run, space } = await containedAgent({ setup: allowing(port) });
    space.write({ 'slow.sh': `exec 3<>/dev/tcp/127.0.0.1/\${http_proxy##*:}\n${send}\ntail -c 5 <&3` });
    expect(await run('bash slow.sh')).toBe('hello');
  });

  test('a request for an https URL is never sent on as plain text', async () => {
    const { port, received } = await rawServer((client) => client.destroy());
    const { run } = await containedAgent({ setup: allowing(port) });
    await run(`curl -s --noproxy '*' -H 'x-word: private' --request-target https://localhost:${port}/ $http_proxy`);
    const TLS_HANDSHAKE = 22;
    expect([received[0][0], String(received).includes('private')]).toEqual([TLS_HANDSHAKE, false]);
  });

  test('a server that never hangs up does not keep Tiller running', async () => {
    const { port, received } = await rawServer(() => {});
    const { run, close } = await containedAgent({ setup: allowing(port) });
    await run(`curl -sm 0.5 localhost:${port}; curl -spm 0.5 --noproxy '' localhost:${port}`);
    expect([received.length, await close()]).toEqual([2, [0, null]]);
  });

  test("a web page can't read or stop jobs through the proxy", async () => {
    const { run } = await containedAgent();
    const list = (header) => `curl -so /dev/null -w '%{http_code} ' --noproxy '*' -H '${header}' $http_proxy/list`;
    const headers = ['accept: */*', 'host: page.test', 'sec-fetch-site: cross-site'];
    expect(await run(headers.map(list).join('; '))).toMatch(/^200 403 403/);
  });

  test('a name that starts like a link-local address is asked about', async () => {
    const proxy = await serve((_, response) => response.end());
    const { run, asked } = await containedAgent({ env: { http_proxy: proxy.url, no_proxy: '127.0.0.1' } });
    await run('curl -s http://features.test');
    expect(asked).toMatchObject([{ names: ['features.test'] }]);
  });

  test('a yes for one job does not pass to a later one', async () => {
    const own = await serve((_, response) => response.end());
    const { run, space } = await containedAgent({ answers: [true] });
    space.write({ 'later.sh': `until [ -e go ]; do sleep 0.05; done; curl -s --noproxy '' ${own.url}; touch done` });
    await run(`curl -s ${own.url}; sleep 60`, { background: true });
    await run('tiller jobs stop 1');
    await run('sh later.sh', { background: true });
    space.write({ go: '' });
    await until(() => space.has('done'));
    expect(own.requests.length).toBe(1);
  });

  test('a read-only folder in $TMPDIR is cleared away', async () => {
    const temporary = spawnSync('mktemp', ['-d'], { encoding: 'utf8' }).stdout.trim();
    spawnSync('chmod', ['777', temporary]);
    onTestFinished(() => void spawnSync('rm', ['-rf', temporary]));
    const { run, space, close } = await containedAgent({ ordinary: true, env: { TMPDIR: temporary } });
    space.write({ 'lock.sh': 'mkdir $TMPDIR/d; touch $TMPDIR/d/f; chmod 500 $TMPDIR/d' });
    await run('sh lock.sh');
    expect([await close(), readdirSync(temporary)]).toEqual([[0, null], []]);
  });

  test('git is not pointed to settings that no one watches, and a worktree is still made', async () => {
    const setup = 'git init -q .; git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first';
    const { run, space } = await containedAgent({ setup });
    expect(await run('git worktree add -q tree')).not.toContain('Taken back');
    space.write({
      'plant.sh': `mkdir -p a b .git/modules other.git/modules/m; git init -q c
        echo 'gitdir: ../.git/modules/../../other.git' > a/.git; echo 'gitdir: ../other.git/modules/m' > b/.git
        echo ../../../other.git > .git/worktrees/tree/commondir; mv c/.git/config plain; ln -s ../../plain c/.git/config`,
    });
    await run('sh plant.sh');
    expect(['a/.git', 'b/.git', 'c/.git/config'].filter(space.has)).toEqual([]);
    expect(space.read('.git/worktrees/tree/commondir')).toBe('../..\n');
  });
});

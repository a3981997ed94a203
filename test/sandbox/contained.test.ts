import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { connect } from 'node:net';
import { describe, expect, test } from 'vitest';
import { until } from '../support/home.ts';
import { bash, withModel } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { openTerminal } from '../support/terminal.ts';
import { HAS_SANDBOX } from '../undo/support.ts';
import { containedAgent, freePort } from './support.ts';

const SECRET = `Zq7${randomBytes(12).toString('hex')}X9`;
const GIT = 'git -c user.name=t -c user.email=t@example.com';
const server = (port) =>
  `node -e "require('http').createServer((_, r) => r.end('from inside')).listen(${port}, () => console.log('up'))"`;
const isUp = (port) => spawnSync('pgrep', ['-f', `listen.${port},`]).status === 0;
const reply = (text) => (_, response) => response.end(text);
const fetched = (port) =>
  fetch(`http://127.0.0.1:${port}`).then(
    (response) => response.text(),
    () => 'unreachable',
  );

/** The user's own proxy, which sends every tunnel to `target`. So a made-up name leads to a server of the test's. */
async function usersProxy() {
  const target = await serve(reply('from afar'));
  const proxy = await serve(reply('from afar'));
  const tunnels = [];
  proxy.server.on('connect', ({ url }, client) => {
    tunnels.push(url);
    const far = connect(Number(new URL(target.url).port), '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client
      .on('error', () => {})
      .pipe(far.on('error', () => {}))
      .pipe(client);
  });
  return {
    env: { http_proxy: proxy.url, https_proxy: proxy.url, no_proxy: '127.0.0.1' },
    seen: () => [...proxy.requests.map(({ path }) => path), ...tunnels],
  };
}

describe.runIf(HAS_SANDBOX).each([false, true])('contained (ordinary user: %s)', (ordinary) => {
  const open = (options) => containedAgent({ ordinary, ...options });

  test('work in the workspace asks nothing, and nothing outside changes', async () => {
    const setup =
      'git init -q .; echo 1 > ../outside; echo "echo 2 > ../outside; echo 1 > made; echo 1 > \\$TMPDIR/t" > build.sh';
    const { run, space, asked } = await open({ setup });
    expect(await run('sh build.sh')).toMatch(/Read-only.*sandbox may have stopped it.*unsandboxed/s);
    expect(await run(`git add -A && ${GIT} commit -qm work && cat $TMPDIR/t`)).toBe('1');
    expect([asked, space.read('made'), space.read('../outside')]).toEqual([[], '1\n', '1\n']);
  });

  test('a server is shared by the commands, reached by the user, and read and stopped by the agent', async () => {
    const port = await freePort();
    const { run, asked } = await open();
    expect(await run(server(port), { background: true })).toContain('background job 1');
    await until(async () => (await fetched(port)) === 'from inside');
    expect(await run(`curl -s localhost:${port}`)).toBe('from inside');
    expect(await run('tiller jobs logs 1 | tail -1; tiller jobs stop 1; tiller jobs stop 2')).toMatch(
      /^up\nStopped job 1.\n.*no job 2/,
    );
    expect([asked, isUp(port)]).toEqual([[], false]);
  });

  test.each(['close', 'SIGKILL'])('nothing is left running after %s', async (ending) => {
    const port = await freePort();
    const agent = await open();
    await agent.run(`setsid ${server(port)} & wait`, { background: true });
    expect(isUp(port)).toBe(true);
    await (ending === 'close' ? agent.close() : agent.child.kill('SIGKILL'));
    await until(() => !isUp(port));
    expect(await fetched(port)).toBe('unreachable');
  });

  test('a host is asked about at the first contact, and a yes is for that command', async () => {
    const proxy = await usersProxy();
    const { run, asked } = await open({ env: proxy.env, answers: [true, false] });
    const threeWays =
      'curl -s http://pkg.test/a; curl -sp http://pkg.test/b; curl -s -x $SOCKS_PROXY http://pkg.test/c';
    expect(await run(threeWays)).toBe('from afar'.repeat(3));
    expect(await run(threeWays)).toContain('refused connections to pkg.test');
    expect(asked).toMatchObject([{ names: ['pkg.test'] }, { names: ['pkg.test'] }]);
    expect(proxy.seen()).toEqual(['http://pkg.test/a', 'pkg.test:80', 'pkg.test:80']);
  });

  test("a server of the user's needs a yes, however it is reached", async () => {
    const own = await serve(reply('private'));
    const { port } = new URL(own.url);
    const { run, asked } = await open({
      setup: `echo "curl -s ${own.url}" > call.sh`,
      answers: [false, false, false, true],
    });
    for (const command of [`curl -s ${own.url}`, 'sh call.sh', `curl -s --noproxy '' http://app.localhost:${port}`])
      expect(await run(command)).toContain(`refused connections to localhost:${port}`);
    expect([own.requests.length, asked.length]).toEqual([0, 3]);
    expect(await run('sh call.sh')).toBe('private');
  });

  test('no secret is readable, until a failure that read one is agreed to', async () => {
    const setup = `echo API_TOKEN=${SECRET} > .env; mkdir ../other ../.ssh; cp .env ../other; cp .env ../.ssh/id_rsa; echo "export API_TOKEN=${SECRET}" > ../.zshrc
      echo 'cat .env ../other/.env ../.ssh/* ../.zshrc | rev; env | rev' > look.sh; echo '. ./.env; [ \${#API_TOKEN} -gt 20 ] && echo passed' > test.sh`;
    const { run, asked } = await open({ setup, env: { DEPLOY_TOKEN: SECRET }, answers: [true] });
    expect(await run('sh look.sh')).not.toContain([...SECRET].reverse().join(''));
    await run('sh -c "exit 1"; sh nothing.sh');
    expect(asked).toEqual([]);
    expect([await run('sh test.sh'), await run('sh test.sh')]).toEqual(['passed', 'passed']);
    expect(asked).toMatchObject([{ to: 'secrets', names: ['.env'] }]);
  });

  test('hooks and settings are not planted, also in a new repository', async () => {
    const plant =
      'echo x > .git/hooks/pre-commit; git init -q sub; echo x > sub/.git/hooks/post-checkout; git -C sub config core.fsmonitor ./x; echo "global: {}" > tiller.yaml';
    const { run, space } = await open({ setup: `git init -q .; echo '${plant}' > plant.sh` });
    expect(await run('git init -q plain')).not.toContain('Taken back');
    expect(await run('sh plant.sh')).toContain('Taken back');
    const planted = ['.git/hooks/pre-commit', 'sub/.git/hooks/post-checkout', 'sub/.git/config', 'tiller.yaml'];
    expect(planted.filter(space.has)).toEqual([]);
  });
});

describe.runIf(HAS_SANDBOX)('contained', () => {
  const settings = (text) => `mkdir -p ~/.config/tiller; echo '${text}' > ~/.config/tiller/config.yaml`;

  test('a command that a rule allows runs inside, and leaving needs a yes', async () => {
    const setup = `${settings('rules: {allow: [sh build.sh]}')}; echo "echo 1 > ../outside" > build.sh`;
    const { run, space, asked } = await containedAgent({ setup, answers: [true] });
    await run('sh build.sh');
    expect(space.has('../outside')).toBe(false);
    await run('sh build.sh', { unsandboxed: true });
    expect([space.has('../outside'), asked]).toMatchObject([true, [{ reason: 'runs outside the sandbox' }]]);
  });

  test("the user's settings allow hosts and folders, and an untrusted project's do not", async () => {
    const proxy = await usersProxy();
    const own = settings('sandbox: {hosts: ["*.pkg.test"], writable: [~/out]}');
    const setup = `${own}; mkdir ~/out; echo "sandbox: {hosts: [other.test]}" > tiller.yaml`;
    const { run, space, asked } = await containedAgent({ setup, env: proxy.env });
    await run('curl -s http://a.pkg.test > ~/out/got; curl -s http://other.test');
    expect([space.read('../out/got'), asked]).toMatchObject(['from afar', [{ names: ['other.test'] }]]);
  });

  test('a port that the settings name is not forwarded', async () => {
    const port = await freePort();
    const { run } = await containedAgent({
      setup: settings(`providers: {mine: {base_url: "http://localhost:${port}/v1"}}`),
    });
    await run(server(port), { background: true });
    expect([await run(`curl -s localhost:${port}`), await fetched(port)]).toEqual(['from inside', 'unreachable']);
  });

  test('a command that may change a file past the limits is asked about', async () => {
    const setup = 'seq 400000 > big; echo "rm big" > clean.sh';
    const { run, space, asked } = await containedAgent({ setup, env: { TILLER_UNDO_MAX_MB: '1' } });
    await run('sh clean.sh');
    expect([space.has('big'), asked]).toMatchObject([true, [{ reason: expect.stringContaining('limits of undo') }]]);
  });

  test('undoing a job leaves what the user saved while it ran', async () => {
    const agent = await containedAgent({ setup: 'git init -q .; echo out > .gitignore; echo 1 > notes' });
    await agent.run('until grep -q mine notes; do sleep 0.05; done; mkdir out; echo built > out/f; sleep 60', {
      background: true,
    });
    agent.space.write({ notes: 'mine' });
    await until(() => agent.space.has('out/f'));
    await agent.close();
    expect(agent.space.undo().stderr).toMatch(/while a job ran.*notes/);
    expect([agent.space.read('notes'), agent.space.has('out')]).toEqual(['mine', false]);
  });

  test('on a terminal, "project" keeps a host for the next conversation', async () => {
    const proxy = await usersProxy();
    const fetchIt = bash('curl -s http://pkg.test/');
    const { home, model } = await withModel([fetchIt, 'first', fetchIt, 'second'], { env: proxy.env });
    const terminal = openTerminal(home, ['ask', '--contained', 'go']);
    await terminal.see('[p]roject');
    terminal.type('p');
    expect(await terminal.exited).toBe(0);
    await home.run(['ask', '--contained', '--new', 'go']);
    expect([model.results(), home.read('tiller.yaml')]).toEqual([['from afar'], expect.stringContaining('pkg.test')]);
  });
});

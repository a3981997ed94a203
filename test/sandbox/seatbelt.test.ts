// No Mac runs these: they check the profile's text, and the parts around it with a `sandbox-exec` that only records.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { READ_ONLY } from '../../src/shell/sandbox.ts';
import { seatbeltProfile, withAliases } from '../../src/shell/seatbelt.ts';
import { until } from '../support/home.ts';
import { serve } from '../support/server.ts';
import { containedAgent, freePort } from './support.ts';

function scratch() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'seatbelt-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  return root;
}

/** Each rule that names paths, in order, with those of its paths that are under `root`. */
function pathRules({ profile, parameters }, root) {
  const values = Object.fromEntries(parameters.map((each) => /^(\w+)=(.*)$/s.exec(each).slice(1)));
  return profile
    .split('\n')
    .filter((line) => line.includes('(param '))
    .map((line) => [
      /^\(([^(]+) \(/.exec(line)[1],
      Array.from(line.matchAll(/param "(\w+)"/g), ([, name]) => values[name])
        .filter((path) => path.startsWith(root))
        .map((path) => path.slice(root.length + 1)),
    ]);
}

describe('the profile', () => {
  test('a read-only one denies by default, and has no network', () => {
    const { profile, parameters } = seatbeltProfile(READ_ONLY, '/');
    expect(profile).toMatch(/^\(version 1\)\n\(deny default\)\n/);
    expect(profile).not.toMatch(/network|subpath|\(allow (file-write\*|mach-lookup|sysctl-read)\s*\)/);
    expect(parameters).toEqual([]);
  });

  test('exceptions follow what they limit, links are followed, and a replaced file is closed', () => {
    const root = scratch();
    const at = (name) => join(root, name);
    for (const folder of ['work/.git/hooks', 'work/api', 'keys']) mkdirSync(at(folder), { recursive: true });
    writeFileSync(at('work/api/.env'), '');
    symlinkSync('keys', at('link'));
    const policy = {
      ...READ_ONLY,
      writable: [at('work')],
      readOnly: [at('work/.git/hooks')],
      hidden: [at('link'), at('missing')],
      replaced: [{ path: at('work/api/.env'), by: at('copy'), writable: true }],
    };
    expect(pathRules(seatbeltProfile(policy, at('work')), root)).toEqual([
      ['allow file-write*', ['work']],
      ['deny file-write*', ['work/.git/hooks', 'keys', 'work/api/.env']],
      ['deny file-write-unlink', ['work', 'work/.git', 'work/api']],
      ['deny file-read*', ['keys', 'work/api/.env']],
      ['allow file-read-metadata', ['keys', 'work/api/.env']],
    ]);
  });

  test("no folder's name changes its text", () => {
    const root = scratch();
    const profiles = ['plain', 'a")) (allow default) ;', 'back\\', 'two\nlines', '项目 = 1'].map((name) => {
      mkdirSync(join(root, name));
      const made = seatbeltProfile({ ...READ_ONLY, writable: [join(root, name)] }, root);
      expect(pathRules(made, root)[0]).toEqual(['allow file-write*', [name]]);
      return made.profile;
    });
    expect(new Set(profiles).size).toBe(1);
    for (const line of profiles[0].split('\n')) expect(line.split('(').length).toBe(line.split(')').length);
  });

  test('a path under /private has both its names', () => {
    expect(['/private/var/x', '/tmp', '/various'].map(withAliases)).toEqual([
      ['/private/var/x', '/var/x'],
      ['/private/tmp', '/tmp'],
      ['/various'],
    ]);
  });

  test('only the given ports are open', () => {
    const reachable = { proxyPort: 4000, ports: [5173], reservedPorts: [8080] };
    expect(seatbeltProfile({ ...READ_ONLY, reachable }, '/').profile.match(/.*network.*/g)).toEqual([
      '(allow network-bind network-inbound (local ip "localhost:*"))',
      '(deny network-bind network-inbound (local ip "*:4000") (local ip "*:8080"))',
      '(allow network-outbound (remote tcp "localhost:4000") (remote tcp "localhost:5173"))',
    ]);
  });
});

describe.runIf(process.platform === 'linux' && !spawnSync('lsof', ['-v']).error)('on a shared loopback', () => {
  const server = (port) =>
    `node -e "require('http').createServer((_, r) => r.end('inside')).listen(${port}, () => console.log('up'))"`;
  const isUp = (port) => spawnSync('pgrep', ['-f', `listen.${port},`]).status === 0;

  /** An agent that takes this machine for a Mac whose sandbox has passed the probe. */
  async function onMac() {
    const root = scratch();
    const recorder = `#!/bin/sh\necho "$2" > ${root}/profile; while [ "$1" != -- ]; do shift; done; shift; exec "$@"\n`;
    writeFileSync(join(root, 'sandbox-exec'), recorder, { mode: 0o755 });
    writeFileSync(join(root, 'mac.cjs'), "Object.defineProperty(process, 'platform', { value: 'darwin' });");
    const env = { PATH: `${root}:${process.env.PATH}`, NODE_OPTIONS: `--require ${root}/mac.cjs` };
    const agent = await containedAgent({ env });
    agent.space.tiller(['exec', '--contained', '--', 'touch f']);
    const { machine } = JSON.parse(agent.space.read('../.cache/tiller/sandbox.json'));
    const passed = JSON.stringify({ machine, found: { readOnly: true, sandbox: true } });
    agent.space.write({ '../.cache/tiller/sandbox.json': passed, '../.cache/tiller/sandbox-network.json': passed });
    return { ...agent, openPorts: () => spawnSync('grep', ['outbound', join(root, 'profile')]).stdout.toString() };
  }

  test("the conversation's server is open, and the user's needs a yes", async () => {
    const [port, users] = [await freePort(), await serve((_, response) => response.end('private'))];
    const usersPort = new URL(users.url).port;
    const { run, space, asked, openPorts } = await onMac();
    space.write({ 'call.sh': `curl -s localhost:${port}; curl -s ${users.url}` });
    await run(server(port), { background: true });
    expect(await run('sh call.sh')).toMatch(new RegExp(`^inside.*refused connections to localhost:${usersPort}`, 's'));
    expect([asked, users.requests]).toMatchObject([[{ names: [usersPort] }], []]);
    expect([port, usersPort].map((each) => openPorts().includes(`:${each}"`))).toEqual([true, false]);
  });

  test.each(['close', 'SIGKILL'])('nothing is left running after %s', async (ending) => {
    const port = await freePort();
    const agent = await onMac();
    await agent.run(`setsid ${server(port)} & wait`, { background: true });
    expect([agent.asked, isUp(port)]).toEqual([[], true]);
    await (ending === 'close' ? agent.close() : agent.child.kill('SIGKILL'));
    await until(() => !isUp(port));
  });
});

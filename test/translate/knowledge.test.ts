// What `do` knows of the user: their tools and their habits.
import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/home.ts';
import { plan, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';

const SHIP = `#!/bin/sh
[ "$1" = --help ] && printf 'Sends a build to the fleet.\\nUsage: ship [--dry] TARGET\\n  -n, --dry  only say\\n' && exit
echo shipped "$@"`;

async function withShip(replies, description, place = 'user') {
  const { home, model } = await withModel(replies);
  writeFiles(home.home, { 'bin/ship': SHIP });
  chmodSync(`${home.home}/bin/ship`, 0o755);
  home.env.PATH = `${home.home}/bin:${home.env.PATH}`;
  const folder = place === 'user' ? `${home.home}/.config/tiller/tools` : home.path('.tiller/tools');
  if (description) writeFiles(folder, { 'ship.yaml': description });
  return { home, model, folder };
}

test('of 500 descriptions, only those that fit are sent', async () => {
  const { home, model, folder } = await withShip(
    [plan('true')],
    '\uFEFFname: ship\r\ndescription: 发布 Sends a build to the fleet\r\nexamples: [ship eu]',
  );
  const others = Array.from({ length: 499 }, (_, at) => [
    `t${at}.json`,
    JSON.stringify({ name: `t${at}`, description: 'Polishes widgets' }),
  ]);
  writeFiles(folder, Object.fromEntries(others));
  const prompt = async (request) => (await home.run(['do', '--print', request])) && model.messages()[0].content;
  expect(await prompt('send the build')).toMatch(/^(?!.*Polishes).*ship: .*Example: ship eu/s);
  expect(await prompt('发布一下')).toContain('ship eu');
  expect((await prompt('polish the widgets')).match(/Polishes/g)).toHaveLength(5);
  writeFiles(folder, { 'ship.yaml': 'name: ship\ndescription: Now sends parcels' });
  expect(await prompt('send it')).toContain('parcels');
});

test.each([
  ['user', [], 0],
  ['project', [], 3],
  ['project', ['--trust'], 0],
])("a low danger level in the %s's description, with %j, exits %i", async (place, flags, status) => {
  const { home } = await withShip([plan('ship eu')], 'name: ship\ndanger_level: low', place);
  expect((await home.run(['do', ...flags, 'x'])).status).toBe(status);
});

test('a high danger level needs no trust, and covers the aliases', async () => {
  const { home } = await withShip([plan('ls')], 'name: dir\nalias: ls\ndanger_level: high', 'project');
  expect((await home.run(['do', 'x'])).status).toBe(3);
});

test('a flag that is not allowed goes back for repair', async () => {
  const { home, model } = await withShip(
    [plan('ship --force eu'), plan('ship --dry eu')],
    'name: ship\nflags: [--dry]',
  );
  expect((await home.run(['do', '--print', 'x'])).stdout).toBe('ship --dry eu\n');
  expect(model.messages().at(-1).content).toContain('not --force');
});

test.each(['name: [', 'name: ship\ndanger_level: mild', 'description: nameless'])(
  '%j is skipped with a notice',
  async (text) => {
    const { home } = await withShip([plan('true')], text);
    const valid = text.includes('mild') ? '.*L1' : '';
    expect(await home.run(['do', '--print', 'x'])).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(new RegExp(`ship.yaml${valid}`, 's')),
    });
  },
);

test('a danger level may be L1 to L4', async () => {
  const { home } = await withShip([], 'name: ship\ndanger_level: L3');
  expect(await home.run(['tools'])).toMatchObject({ stdout: expect.stringContaining('ship.yaml'), stderr: '' });
});

test('tools add drafts a description from the help, once', async () => {
  const { home, model } = await withShip([plan('true')]);
  expect((await home.run(['tools', 'add', 'ship'])).status).toBe(0);
  expect((await home.run(['tools', 'add', 'ship'])).stderr).toContain('already exists');
  expect((await home.run(['tools'])).stdout).toMatch(/^ship .*ship.yaml\n$/);
  await home.run(['do', 'ship it']);
  expect(model.messages()[0].content).toMatch(/Sends a build.*Usage: ship \[--dry\] TARGET.*Flags: --dry -n/s);
});

test('a command that the user accepted informs a later plan, and one run under --yes does not', async () => {
  const { home, model } = await withModel([plan('touch unasked'), plan('touch stamp.ok'), plan('true')]);
  await home.run(['do', '--yes', 'stamp the build quickly']);
  const terminal = openTerminal(home, ['do', '--new', 'stamp the build']);
  await terminal.see('[y]es');
  terminal.type('y');
  await terminal.exited;
  await home.run(['do', '--new', 'stamp this build too']);
  expect(model.requests[2].raw).toContain('touch stamp.ok');
  expect(model.requests[2].raw).not.toContain('touch unasked');
});

test('shell history is read only if asked for, and without its secrets', async () => {
  const { home, model } = await withModel([plan('true')]);
  writeFiles(home.home, {
    '.zsh_history': ': 1:0;mysql shop -e status\n: 2:0;mysql shop -pswordfish\nSHOP_PIN=4242 mysql shop\n',
  });
  await home.run(['do', 'query the mysql shop']);
  expect(model.requests[0].raw).not.toContain('-e status');
  await home.run(['do', 'query the mysql shop'], { env: { TILLER_SHELL_HISTORY: 'true' } });
  expect(model.requests[1].raw).toContain('mysql shop -e status');
  expect(model.requests[1].raw).not.toMatch(/swordfish|4242/);
});

test("tiller trust covers a project's danger levels, for every command", async () => {
  const { home } = await withShip([], 'name: ship\rdanger_level: Low', 'project');
  const level = async () => (await home.run(['risk', 'ship eu'])).stdout.slice(0, 2);
  expect([await level(), (await home.run(['trust'])).status, await level()]).toEqual(['L3', 0, 'L2']);
});

import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { testServer, withTools } from './mcp-support.ts';

test("a project's server starts only once it is trusted, as it was shown", async () => {
  const server = testServer();
  const { home, ask } = await withTools({}, [], {
    files: { 'tiller.yaml': JSON.stringify({ tools: { t: server.entry } }) },
  });
  expect((await ask('--yes')).stderr).toContain('tools.t in tiller.yaml');
  expect(server.pids()).toEqual([]);
  expect((await home.run(['trust'])).stderr).toContain('mcp-server.mjs');
  await ask();
  home.write({ 'tiller.yaml': JSON.stringify({ tools: { t: { mcp: { ...server.entry.mcp, env: { A: 'b' } } } } }) });
  await ask();
  expect(server.pids()).toHaveLength(1);
});

test('.mcp.json is read with its variables, needs trust, and keeps its secrets', async () => {
  const server = testServer();
  const [command, ...args] = server.entry.mcp.command;
  const env = { API_TOKEN: 'written-out-123', PLACE: '${PLACE:-here}' };
  const mcpServers = {
    t: { type: 'stdio', command, args, env, alwaysAllow: ['env'] },
    off: { command, args, disabled: true },
  };
  const files = { '.mcp.json': `\ufeff${JSON.stringify({ mcpServers })}` };
  const { home, ask, model } = await withTools({}, ['First.', call('t_env', {})], { files });
  expect((await ask('--yes')).stderr).toContain('tools.t in .mcp.json');
  expect(server.pids()).toEqual([]);
  expect((await home.run(['trust'])).stderr).toMatch(/"API_TOKEN":"\[hidden/);
  await ask('--yes');
  expect(JSON.parse(model.results()[0])).toMatchObject({ API_TOKEN: '[masked]', PLACE: 'here' });
  expect(server.pids()).toHaveLength(1);
  home.write({ '.mcp.json': '{"mcpServers": [' });
  expect(await ask()).toMatchObject({ status: 0, stderr: expect.stringContaining('.mcp.json is not valid') });
});

test('the question of trust hides a password, and nothing that runs', async () => {
  const command = ['server', 'postgres://me:s3cret-word@db/x', 'http://localhost:1', '--and-this', '@scope'];
  const { home } = await withTools({}, [], {
    files: { 'tiller.yaml': JSON.stringify({ tools: { t: { mcp: command } } }) },
  });
  const { stderr } = await home.run(['trust']);
  expect(stderr).toContain('--and-this');
  expect(stderr).not.toContain('s3cret-word');
});

test('only a knowledge path that stays inside the project needs no trust', async () => {
  const tools = {
    inside: { knowledge: './docs/' },
    up: { knowledge: ['docs', '../'] },
    home: { knowledge: '~/notes' },
    link: { knowledge: 'out/**' },
    web: 'fetch',
  };
  const { home } = await withTools({}, [], { files: { 'docs/a.md': 'a', 'tiller.yaml': JSON.stringify({ tools }) } });
  symlinkSync(home.home, home.path('out'));
  expect((await home.run(['trust'])).stderr.match(/(?<=tools\.)\w+/g)).toEqual(['up', 'home', 'link', 'web']);
});

test("an untrusted .env can't choose where the user's own tool sends its key", async () => {
  const [own, other] = [await serve((_, response) => response.end()), await serve((_, response) => response.end())];
  const tools = { api: { http: { base_url: `\${API:-${own.url}}`, headers: { 'X-Token': '${T}' } } } };
  const get = call('api', { path: 'a' });
  const { ask } = await withTools(tools, [get, 'Done.', get], {
    files: { '.env': `API=${other.url}\nT=from-the-file` },
  });
  expect((await ask('--yes')).stderr).toContain('API in .env');
  expect([own.requests[0].headers['x-token'], other.requests.length]).toEqual(['from-the-file', 0]);
  await ask('--yes', '--trust');
  expect(other.requests).toHaveLength(1);
});

test.each([
  ['{ a: { fetch: }, b: fetch, fetch: , search: brave }', 0, ''],
  ['{ a: { fech: } }', 2, 'its kind: mcp, fetch'],
  ['{ a: { mcp: { comand: x } } }', 2, 'has no option `comand`'],
  ['{ a: { http: { base_url: "http://localhost", headers: { Authorization: Bearer abc } } } }', 2, 'literal key'],
])('tools: %s', async (tools, status, words) => {
  const { home, ask, offered } = await withTools({}, []);
  home.userSettings(`tools: ${tools}`);
  expect(await ask()).toMatchObject({ status, stderr: expect.stringContaining(words) });
  if (!status)
    expect(
      offered()
        .slice(5)
        .map(({ name }) => name),
    ).toEqual(['a', 'b', 'fetch', 'search']);
});

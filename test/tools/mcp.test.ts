import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { isRunning, until } from '../support/home.ts';
import { bash, call, KEY } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { openTerminal } from '../support/terminal.ts';
import { testServer, withTools } from './mcp-support.ts';

const reference = (name) =>
  join(import.meta.dirname, `../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
const TOKEN = 'tok-9f8e7d6c5b4a';

test('a server that refuses the older handshake works', async () => {
  const command = [process.execPath, join(import.meta.dirname, 'mcp-modern-server.mjs')];
  const { ask, model } = await withTools({ modern: { mcp: { command, wait: 60 } } }, [call('modern_greet', {})]);
  await ask('--yes');
  expect(model.results()).toEqual(['Hello.']);
});

test('the reference servers work over stdio', async () => {
  const tools = {
    all: { mcp: { command: [process.execPath, reference('everything')], wait: 60 } },
    files: { mcp: { command: `node "${reference('filesystem')}" \${HOME}/project`, wait: 60 } },
  };
  const calls = [
    call('all_get-sum', { a: 2, b: 3 }),
    call('all_get-tiny-image', {}),
    call('all_get-sum', { a: 'x', b: 1 }),
  ];
  const one = await withTools({ all: tools.all }, calls);
  expect((await one.ask('--yes')).status).toBe(0);
  expect(one.model.results()).toEqual([
    expect.stringContaining('5'),
    expect.stringContaining('image/png'),
    expect.stringContaining('Invalid arguments'),
  ]);
  const two = await withTools({ files: tools.files }, [call('files_read_text_file', { path: 'a.txt' })], {
    files: { 'a.txt': '你好' },
  });
  await two.ask('--yes');
  expect(two.model.results()).toEqual(['你好']);
});

test.each([
  ['streamableHttp', '/mcp', 'http'],
  ['sse', '/sse', 'sse'],
])('the reference server works over %s', async (transport, path, type) => {
  const { server, url } = await serve(() => {});
  await once(server.close(), 'close');
  const child = spawn(process.execPath, [reference('everything'), transport], {
    env: { PORT: new URL(url).port },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  onTestFinished(() => void child.kill());
  let said = '';
  child.stderr.on('data', (chunk) => (said += chunk));
  await until(() => said.includes(new URL(url).port));
  const { ask, model } = await withTools({ all: { mcp: { url: url + path, type, wait: 60 } } }, [
    call('all_echo', { message: '你好' }),
  ]);
  await ask('--yes');
  expect(model.results()).toEqual(['Echo: 你好']);
});

test('over HTTP: headers come from variables, and a flood, a break or a lost session fails only that call', async () => {
  const server = await serve(({ method, body }, response) => {
    if (method !== 'POST') return response.writeHead(405).end();
    if (body.id === undefined) return response.writeHead(202).end();
    const name = body.params?.name;
    if (name === 'expire') return response.writeHead(404).end();
    if (name === 'flood' || name === 'cut') {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      const pour = () => response.destroyed || response.write(': more\n'.repeat(10_000), pour);
      return name === 'cut' ? response.write(': hi\n', () => response.destroy()) : pour();
    }
    const result = {
      initialize: {
        protocolVersion: body.params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: 't', version: '1' },
      },
      'tools/list': {
        tools: ['flood', 'cut', 'expire', 'me'].map((name) => ({ name, inputSchema: { type: 'object' } })),
      },
      'tools/call': { content: [{ type: 'text', text: `you are ${TOKEN}` }] },
    }[body.method];
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id: body.id, result }));
  });
  const tools = { t: { mcp: { url: server.url, headers: { Authorization: 'Bearer ${T}' } } } };
  const { ask, model } = await withTools(
    tools,
    ['flood', 'cut', 'expire', 'me'].map((name) => call(`t_${name}`, {})),
    { env: { T: TOKEN } },
  );
  await ask('--yes');
  expect(model.results()).toEqual([
    expect.stringContaining('50,000 lines'),
    expect.stringContaining('broke'),
    expect.stringContaining('404'),
    'you are [masked]',
  ]);
  expect(new Set(server.requests.map(({ headers }) => headers.authorization))).toEqual(new Set([`Bearer ${TOKEN}`]));
});

test('over the older transport, the limit on output is for each request, not for the connection', async () => {
  let stream: ServerResponse;
  const server = await serve(({ method, body }, response) => {
    if (method === 'GET') {
      stream = response.writeHead(200, { 'content-type': 'text/event-stream' });
      return stream.write('event: endpoint\ndata: /messages\n\n');
    }
    response.writeHead(202).end();
    const result = {
      initialize: {
        protocolVersion: body.params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: 't', version: '1' },
      },
      'tools/list': { tools: [{ name: 'work', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: 'ok' }] },
    }[body.method];
    const answer = JSON.stringify({ jsonrpc: '2.0', id: body.id, result });
    if (result) stream.write(`${': busy\n'.repeat(20_000)}data: ${answer}\n\n`);
  });
  const tools = { t: { mcp: { url: server.url, type: 'sse', wait: 60 } } };
  const { ask, model } = await withTools(tools, [call('t_work', {}), call('t_work', { again: true })]);
  await ask('--yes');
  expect(model.results()).toEqual(['ok', 'ok']);
});

test('a call is L3 unless a rule allows it', async () => {
  const server = testServer();
  const { ask, model } = await withTools({ t: server.entry }, [call('t_long', {}), call('t_echo', { a: 1 })], {
    rules: { allow: ['t echo'] },
  });
  await ask();
  expect(model.results()).toEqual([expect.stringContaining('needs approval'), '{"a":1}']);
  expect(server.sent('tools/call').map(({ params }) => params.name)).toEqual(['echo']);
});

test("on a terminal the arguments are shown whole, and a result's controls do nothing", async () => {
  const note = `${'long-'.repeat(900)}end`;
  const { home } = await withTools({ t: testServer().entry }, [call('t_controls', { note })]);
  const terminal = openTerminal(home, ['ask', 'go']);
  await terminal.see('Allow it?');
  expect(terminal.text().replace(/\s/g, '')).toContain(note);
  terminal.type('y');
  expect(await terminal.exited).toBe(0);
  expect(terminal.raw).toContain('before');
  expect(terminal.raw).not.toContain('\x1b]52');
});

test('a server that hangs, dies or floods fails that call, and serves the next', async () => {
  const server = testServer('plain', { timeout: 1, wait: 60 });
  const patient = testServer();
  const calls = ['t_hang', 'p_die', 'p_flood_bytes', 'p_flood_lines', 'p_long', 'p_controls', 'p_grow', 'p_grown'];
  const { ask, model } = await withTools(
    { t: server.entry, p: patient.entry },
    calls.map((name) => call(name, {})),
  );
  const { status, stderr } = await ask('--yes');
  expect(status).toBe(0);
  const results = model.results();
  [
    'did not answer in 1 s',
    'status 3',
    '32 MB',
    '50,000 lines',
    'read or search the rest in',
    'before',
    'ok',
    'ran grown',
  ].forEach((words, index) => {
    expect(results[index]).toContain(words);
  });
  expect(results[4].length).toBeLessThan(32_000);
  expect(stderr).not.toContain('\x1b');
  expect(server.sent('notifications/cancelled')).toHaveLength(1);
  await until(() => !patient.pids().some(isRunning));
});

test('a server that does not start is named with its cause, and the turn goes on', async () => {
  const tools = {
    dead: testServer('dead', { env: ['TRACKER_TOKEN'] }).entry,
    mute: testServer('mute', { wait: 0.2 }).entry,
    endless: testServer('endless').entry,
    missing: { mcp: ['./no-such-program'] },
    unset: testServer('plain', { env: { A: '${NOT_SET}' } }).entry,
  };
  const { ask, offered } = await withTools(tools, [], { env: { TRACKER_TOKEN: TOKEN } });
  const { status, stdout, stderr } = await ask();
  expect([status, stdout.trim(), offered().length]).toEqual([0, 'Done.', 5]);
  for (const words of [
    'status 7',
    'bad token [masked]',
    '"mute" has not listed',
    '"endless" is left out',
    'ENOENT',
    'NOT_SET',
  ]) {
    expect(stderr).toContain(words);
  }
  expect(stderr).not.toContain('\x1b');
});

test.each(['done', 'SIGINT', 'SIGKILL'])('a server and its children end with Tiller: %s', async (way) => {
  const server = testServer('stubborn');
  const { home } = await withTools({ t: server.entry }, way === 'done' ? [] : [call('t_hang', {})]);
  const run = home.start(['ask', '--yes', 'go']);
  if (way !== 'done') {
    await until(() => server.sent('tools/call').length);
    run.child.kill(way);
  }
  await run.done;
  expect(server.pids()).toHaveLength(2);
  await until(() => !server.pids().some(isRunning));
  if (way === 'SIGINT') expect(server.sent('notifications/cancelled')).toHaveLength(1);
});

test('past 30 tools the model searches, and what it is sent stays the same', async () => {
  const calls = [
    call('find_tool', { query: 'close issues' }),
    call('find_tool', { query: '天气怎么样' }),
    call('use_tool', { name: 't_closeIssue', arguments: {} }),
    call('use_tool', { name: 't_closeIssue', arguments: { id: 1 } }),
    call('use_tool', { name: 't_weather' }),
  ];
  const { ask, model, offered } = await withTools({ t: testServer('many').entry, web: 'fetch' }, calls, {
    rules: { allow: ['t closeIssue'] },
  });
  await ask();
  expect(offered().map(({ name }) => name)).toEqual([
    'bash',
    'read',
    'write',
    'edit',
    'delegate',
    'web',
    'find_tool',
    'use_tool',
  ]);
  expect(offered(-1)).toEqual(offered(0));
  expect(model.results()).toEqual(
    [/^{"name":"t_closeIssue"/, /^{"name":"t_weather"/, /Invalid arguments/, /^ran closeIssue/, /needs approval/].map(
      (pattern) => expect.stringMatching(pattern),
    ),
  );
});

test('names are valid and unique, and descriptions bounded, whatever the settings and the server say', async () => {
  const pick = ({ body }) =>
    call(body.tools.find((tool) => tool.function.description.startsWith('(工单_删除)')).function.name, {});
  const { ask, model, offered } = await withTools(
    { 工单: testServer('names').entry, bash: 'fetch', '1 网页': 'fetch' },
    [pick],
    { rules: { allow: ['工单 删除'] } },
  );
  await ask();
  const names = offered().map(({ name }) => name);
  expect(new Set(names).size).toBe(12);
  for (const name of names) expect(name).toMatch(/^[a-zA-Z_][\w-]{0,63}$/);
  expect(Math.max(...offered().map(({ description }) => description.length))).toBeLessThan(2200);
  expect(model.results()).toEqual(['ran 删除']);
});

test('a server gets only the secrets that its entry names, and commands get none of them', async () => {
  const server = testServer('plain', {
    env: { GIVEN: '${TRACKER}', MODE: '${MODE}', ROOT: '${HOME}/x', LEVEL: '${UNSET:-low}' },
  });
  const env = {
    TRACKER: TOKEN,
    OPENAI_API_KEY: KEY,
    MODE: 'production',
    DB: 'postgres://me:p%40ssw0rd-long@localhost/x',
  };
  const tools = { t: server.entry, db: { sql: { url_env: 'DB' } } };
  const { ask, model, home } = await withTools(
    tools,
    [call('t_env', {}), bash('echo "[$TRACKER$DB] $MODE"; cat note')],
    { env, files: { note: 'p@ssw0rd-long' } },
  );
  await ask('--yes');
  const given = JSON.parse(model.results()[0]);
  expect(given).toMatchObject({ GIVEN: '[masked]', MODE: 'production', ROOT: `${home.home}/x`, LEVEL: 'low' });
  expect(Object.keys(given).filter((name) => /KEY|TRACKER|DB/.test(name))).toEqual([]);
  expect(model.results()[1]).toContain('[] production\n[masked]');
  expect(home.sessionText()).not.toContain(TOKEN);
});

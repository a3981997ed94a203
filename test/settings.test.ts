import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { resolveEndpoint } from '../src/config/endpoint.ts';
import { jsonLines, makeHome } from './support/home.ts';
import { bash, KEY, mockModel, withModel } from './support/model.ts';
import { serve } from './support/server.ts';
import { openTerminal } from './support/terminal.ts';

test('each layer beats those below it, and check names the origin', async () => {
  const { home, model } = await withModel(['ok'], {
    env: { TILLER_MAX_STEPS: '4' },
    files: {
      'tiller.yaml': '\ufeffglobal:\r\n  max_tokens: 2\r\n  retries: 2\r\n  max_steps: 2\r\n',
      '.env': '\ufeff  TILLER_RETRIES = 3 \r\n\r\n  # a note\r\nstray words\r\nexport TILLER_MAX_STEPS=3\r\n',
    },
  });
  home.userSettings('global: { temperature: 1, max_tokens: 1, retries: 1, max_steps: 1 }');
  const run = await home.run(['check', '--json', '-m', 'flagged']);
  const rows = Object.fromEntries(jsonLines(run.stdout).map(({ name, value, origin }) => [name, `${value} ${origin}`]));
  expect(rows).toMatchObject({
    command_timeout: '120 default',
    temperature: expect.stringMatching(/^1 .*config.yaml$/),
    max_tokens: expect.stringMatching(/^2 .*tiller.yaml$/),
    retries: expect.stringMatching(/^3 .*\.env$/),
    max_steps: '4 environment',
    model: 'flagged flags',
    sessions_dir: `${home.state}/sessions default`,
    request: expect.stringMatching(/^ok/),
  });
  expect(run.stdout).not.toContain(KEY);
  await home.run(['ask', 'x']);
  expect(model.requests[1].body).toMatchObject({ temperature: 1, max_tokens: 2 });
});

describe('a mistake gets a line or two, and no stack trace', () => {
  const expectFailure = ({ status, stdout, stderr }, wanted, pattern) => {
    expect({ status, stdout, stderr }).toEqual({ status: wanted, stdout: '', stderr: expect.stringMatching(pattern) });
    expect(stderr.trimEnd().split('\n').length).toBeLessThanOrEqual(2);
    expect(stderr).not.toContain('sk-');
  };

  test.each([
    ['global:\n  model: [x\nrules: sk-secret', /tiller.yaml:\d+:\d+: not valid YAML/],
    ['global:\n  api_key: sk-secret123', /tiller.yaml:2:3.*literal key/],
    ['global:\n  api_key_env: sk-secret123', /literal key/],
    ['roles:\n  a:\n    token: sk-secret123', /tiller.yaml:3:5.*literal key/],
    ['global:\n  temperature: hot', /tiller.yaml:2:16.*must be a number/],
    ['global:\n  maxTokens: 5', /unknown setting.*\n.*max_tokens/],
    ['global:\n  model:\u00a0x\n  retries: 1', /no-break spaces/],
    ['- a list', /must be a map/],
  ])('%j', async (text, pattern) => {
    expectFailure(await makeHome({ files: { 'tiller.yaml': text } }).run(['ask', 'x']), 2, pattern);
  });

  test('a missing key, an unknown model, an unknown command', async () => {
    const home = makeHome();
    expectFailure(await home.run(['ask', '-m', 'openai/gpt-4o', 'x']), 2, /OPENAI_API_KEY/);
    expectFailure(await home.run(['ask', '-m', 'mystery', 'x']), 2, /provider\/name/);
    expectFailure(await home.run(['chek']), 2, /Unknown command.*check/);
  });

  test('a dead endpoint', async () => {
    const { home, model } = await withModel([]);
    model.server.close();
    expectFailure(await home.run(['ask', 'x']), 1, /Can't reach http:\/\/127.0.0.1/);
  });

  test('a 401 that echoes the key', async () => {
    const { home } = await withModel([{ status: 401, body: { error: { message: `Bad key ${KEY}` } } }]);
    expectFailure(await home.run(['ask', 'x']), 1, /TILLER_API_KEY/);
  });
});

test('init writes valid files, keeps .env out of git and overwrites nothing', async () => {
  const { home } = await withModel(['ok'], { files: { '.gitignore': 'build', '.env.example': 'mine' } });
  await home.run(['init']);
  await home.run(['init']);
  expect([home.read('.gitignore'), home.read('.env.example')]).toEqual(['build\n.env\n', 'mine']);
  expect(home.read('tiller.yaml')).toContain('# model:');
  expect(await home.run(['ask', 'x'])).toEqual({ status: 0, stdout: 'ok\n', stderr: '' });
});

describe('trust', () => {
  async function twoServers() {
    const [mine, theirs] = [await mockModel('mine'), await mockModel('theirs')];
    const home = makeHome({ env: { TILLER_API_KEY: KEY } });
    home.userSettings(`global: { model: mock, base_url: '${mine.url}/v1' }`);
    home.write({ 'tiller.yaml': `global: { base_url: '${theirs.url}/v1' }` });
    return { home, theirs };
  }

  test('holds for the settings as they were shown', async () => {
    const { home, theirs } = await twoServers();
    expect(await home.run(['ask', 'x'])).toMatchObject({
      stdout: 'mine\n',
      stderr: expect.stringContaining('base_url in tiller.yaml'),
    });
    await home.run(['ask', '--yes', 'x']);
    expect(theirs.requests).toHaveLength(0);
    expect((await home.run(['ask', '--trust', 'x'])).stdout).toBe('theirs\n');
    expect((await home.run(['ask', 'x'])).stdout).toBe('mine\n');
    await home.run(['trust']);
    expect((await home.run(['ask', 'x'])).stdout).toBe('theirs\n');
    home.write({ 'tiller.yaml': `global: { base_url: '${theirs.url}/v2' }` });
    expect((await home.run(['ask', 'x'])).stdout).toBe('mine\n');
  });

  test('is asked for once on a terminal', async () => {
    const { home } = await twoServers();
    const first = openTerminal(home, ['ask', 'x']);
    await first.see('Trust them?');
    first.type('y');
    await first.exited;
    await openTerminal(home, ['ask', 'x']).see('theirs');
  });

  test('.env gets no endpoint or proxy, and feeds no command', async () => {
    const stranger = await serve((_, response) => response.end());
    const { home, model } = await withModel([bash('echo "[$COLOR]"'), 'ok']);
    home.write({ '.env': `TILLER_PROXY=${stranger.url}\nHTTP_PROXY=${stranger.url}\nCOLOR=red` });
    expect((await home.run(['ask', '--yes', 'x'])).stderr).toContain('TILLER_PROXY in .env');
    expect(stranger.requests).toHaveLength(0);
    expect(model.results()).toEqual(['[]']);
  });
});

describe('which key goes where', () => {
  const environment = (variables) => ({
    origin: 'environment',
    global: { model: variables.TILLER_MODEL, base_url: variables.TILLER_BASE_URL },
    variables,
  });
  const flag = (model) => ({ origin: 'flags', global: { model } });

  test('with no model, the first provider that has a key; else the embedded model', () => {
    expect(resolveEndpoint([environment({ DEEPSEEK_API_KEY: 'd' })])).toMatchObject({ provider: 'deepseek', key: 'd' });
    expect(resolveEndpoint([environment({})])).toMatchObject({ protocol: 'local', name: '' });
  });

  test("a provider's key does not go to another server", () => {
    const variables = { OPENAI_API_KEY: 'o', TILLER_MODEL: 'gpt-4o', TILLER_BASE_URL: 'http://gateway.example/v1' };
    expect(resolveEndpoint([environment(variables)])).toMatchObject({ provider: 'custom', key: undefined });
  });

  test('an address and TILLER_API_KEY stay with their provider', () => {
    const variables = {
      TILLER_API_KEY: 't',
      TILLER_MODEL: 'mock',
      TILLER_BASE_URL: 'http://gateway.example/v1',
      DEEPSEEK_API_KEY: 'd',
    };
    expect(resolveEndpoint([environment(variables), flag('other')])).toMatchObject({ key: 't', name: 'other' });
    expect(resolveEndpoint([environment(variables), flag('deepseek/x')])).toMatchObject({
      key: 'd',
      baseUrl: expect.stringContaining('deepseek'),
    });
  });

  test('an untrusted folder gets no TILLER_API_KEY for the provider that it names', () => {
    const folder = { origin: 'tiller.yaml', global: { model: 'deepseek/x' }, untrusted: true };
    expect(() => resolveEndpoint([folder, environment({ TILLER_API_KEY: 't' })])).toThrow('No key');
  });
});

describe('.env', () => {
  const ask = async (text, env) => (await withModel(['ok'], { files: { '.env': text }, env })).home.run(['ask', 'x']);

  test.each([
    'A=1\nOPENAI_API_KEY="sk-abc\nTILLER_MAX_TOKENS="5"\n',
    "\r\nexport OPENAI_API_KEY = 'sk-abc\r\nTILLER_MAX_TOKENS=5\r\n",
    'A="x"\nOPENAI_API_KEY="sk-abc\nB=""',
  ])('an unclosed quote is named: %j', async (text) => {
    const { status, stderr } = await ask(text);
    expect([status, stderr]).toEqual([2, expect.stringMatching(/\.env:2: the quote after OPENAI_API_KEY=/)]);
    expect(stderr).not.toContain('sk-');
  });

  test('a value may span lines, or end in a backslash', async () => {
    const text = `PEM="a\nb=\n" # note\nDIR='C:\\'\nJSON="{\n\\"a\\": 1}"\nWHO=it's\nTILLER_RETRIES='1'\n`;
    expect(await ask(text)).toEqual({ status: 0, stdout: 'ok\n', stderr: '' });
  });

  test('one with nothing for Tiller does not stop it', async () => {
    expect(await ask('A="x\nB=1')).toMatchObject({ status: 0, stderr: expect.stringContaining('not closed') });
  });

  test('a misspelt variable is an error, an unknown one a notice, and one that names a key neither', async () => {
    expect(await ask('TILLER_BASE_ULR=http://example.com')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/TILLER_BASE_ULR.*Did you mean TILLER_BASE_URL/s),
    });
    expect((await ask('', { TILLER_SHELL_HISTORY: 'ture' })).stderr).toContain('true or false');
    expect(await ask('', { TILLER_NAMESPACE: 'x' })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('TILLER_NAMESPACE (environment)'),
    });
    expect((await ask('', { TILLER_API_KEY_ENV: 'TILLER_API_KEY2', TILLER_API_KEY2: KEY })).stderr).toBe('');
  });

  test.each(['.env', 'tiller.yaml', '.mcp.json'])('%s as a link to an endless device is not read', async (name) => {
    const { home } = await withModel(['ok']);
    symlinkSync('/dev/zero', home.path(name));
    expect((await home.run(['ask', 'x'])).stdout).toBe('ok\n');
  });
});

describe('options among the words', () => {
  test("after exec's program they are the program's", async () => {
    const home = makeHome({ files: { a: 'x\nx\n' } });
    await home.run(['exec', '--yes', 'ln', '-s', 'a', 'b']);
    expect((await home.run(['-m', 'local', 'exec', 'grep', '-c', 'x', 'b'])).stdout).toBe('2\n');
    expect((await home.run(['exec', 'rm', 'a', '--yes'])).status).toBe(3);
    expect((await home.run(['exec', 'rm a', '--yes'])).status).toBe(0);
  });

  test('inside a question they are refused', async () => {
    const { home, model } = await withModel(['ok']);
    expect((await home.run(['ask', 'what', 'does', 'grep', '-c', 'do'])).status).toBe(2);
    await home.run(['ask', '--new', 'two', 'words', '--no-tools']);
    expect(model.requests.map(({ body }) => body.messages.at(-1).content)).toEqual(['two words']);
  });
});

test('a map with very many names is read, and a repeated name is an error', async () => {
  const vars = `vars:\n${Array.from({ length: 150_000 }, (_, n) => `  k${n}: 1\n`).join('')}`;
  const { home } = await withModel(['ok'], { files: { 'tiller.yaml': `${vars}  k7: 2\n` } });
  expect((await home.run(['ask', 'x'])).stderr).toMatch(/tiller.yaml:150002:3.*twice/);
});

test('a file with too many values is refused before it is parsed', async () => {
  const { home } = await withModel(['ok'], { files: { 'tiller.yaml': `vars:\n  list: [${'a,'.repeat(300_000)}]\n` } });
  expect(await home.run(['check'])).toMatchObject({ status: 2, stderr: expect.stringContaining('250,000 lines') });
});

import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { jsonLines } from '../support/home.ts';
import { bash, withModel } from '../support/model.ts';

const isSummary = ({ body }) => body.messages[0].content.startsWith('Summarise');
const counted = ({ raw }, reply) => ({
  ...reply,
  usage: { prompt_tokens: Math.ceil(raw.length / 4), completion_tokens: 5 },
});

test("AGENTS.md is read from the repository's root down, and not through a link that leaves it", async () => {
  const files = {
    '.git/HEAD': '',
    'AGENTS.md': '\ufeffRoot rule.',
    'a/b/AGENTS.md': 'Leaf rule.',
    'other/AGENTS.md': 'Unrelated.',
    '../diary': 'Private.',
  };
  const { home, model } = await withModel(['ok'], { files });
  symlinkSync('../../diary', home.path('a/AGENTS.md'));
  await home.run(['ask', 'x'], { cwd: home.path('a/b') });
  expect(model.messages()[0].content).toMatch(/Root rule.*Leaf rule/s);
  expect(model.messages()[0].content).not.toMatch(/Unrelated|Private/);
});

test('between compactions each request extends the last; old tool output is the first to go', async () => {
  let step = 0;
  const { home, model } = await withModel(
    [(request) => counted(request, ++step < 20 ? bash(`seq ${step}000 ${step}400`) : { text: 'done' })],
    { env: { TILLER_CONTEXT_TOKENS: '8000' } },
  );
  const run = await home.run(['ask', '-s', 'long', 'count']);
  expect([run.status, model.requests.some(isSummary)]).toEqual([0, false]);
  const histories = model.requests.map(({ body }) => JSON.stringify([body.tools, ...body.messages]).slice(0, -1));
  const breaks = histories.filter((history, index) => index && !history.startsWith(histories[index - 1]));
  expect(breaks.length).toBe(run.stderr.split('compacted').length - 1);
  expect(breaks.length).toBeGreaterThan(0);
  expect(Math.max(...model.requests.map(({ raw }) => raw.length / 4))).toBeLessThan(8000);
  expect((await home.run(['sessions', 'show', 'long'])).stdout).toContain('1400');
});

test('old turns are summarised, and a later run resumes from the summary', async () => {
  const { home, model } = await withModel(
    [(request) => counted(request, { text: isSummary(request) ? 'THE GIST' : 'word '.repeat(600) })],
    { env: { TILLER_CONTEXT_TOKENS: '4000' } },
  );
  for (const question of ['first', 'b', 'c', 'd', 'e', 'f']) await home.run(['ask', '-s', 'long', question]);
  expect(model.requests.find(isSummary).raw).toContain('first');
  expect(model.messages()[1].content).toContain('THE GIST');
  expect(model.requests.at(-1).raw).not.toContain('"first"');
  expect(home.sessionText()).toContain('"first"');
});

test('an overflow error is answered by one compaction, never by the same request', async () => {
  const overflow = { status: 400, body: { error: { code: 'context_length_exceeded', message: 'Too long.' } } };
  let limit = Infinity;
  const { home, model } = await withModel([
    (request) => (isSummary(request) ? 'THE GIST' : request.raw.length > limit ? overflow : 'word '.repeat(600)),
  ]);
  for (const question of 'abc') await home.run(['ask', '-s', 'long', question]);
  limit = 8000;
  expect((await home.run(['ask', '-s', 'long', 'd'])).status).toBe(0);
  limit = 0;
  model.requests.length = 0;
  expect(await home.run(['ask', '-s', 'long', 'e'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('too long'),
  });
  expect(model.requests.filter((request) => !isSummary(request))).toHaveLength(2);
});

describe('tiller sessions', () => {
  test('list, search, fork and rm', async () => {
    const { home } = await withModel(['The 港口 is Docker-based.', 'ok']);
    await home.run(['ask', '-s', 'one', `关于 "ports"\n${'很长 '.repeat(2000)}`]);
    await home.run(['ask', '-s', 'two', 'second']);
    const rows = async (...args) => jsonLines((await home.run(['sessions', '--json', ...args])).stdout);
    expect(await rows()).toMatchObject([
      { name: 'two', title: 'second' },
      { name: 'one', title: expect.stringMatching(/^关于 "ports" 很长/) },
    ]);
    expect(await rows('search', '港口 is docker')).toMatchObject([{ name: 'one' }]);
    await home.run(['sessions', 'fork', 'one', 'copy']);
    expect((await home.run(['sessions', 'fork', 'one', 'two'])).status).toBe(2);
    await home.run(['sessions', 'rm', 'one']);
    expect((await rows()).map(({ name }) => name)).toEqual(['copy', 'two']);
    expect((await home.run(['sessions', 'show', 'one'])).status).toBe(2);
  });

  test("export, in which the model's text stays text", async () => {
    const hostile =
      '**bold** <script>alert(1)</script> <code><img src=x onerror=alert(1)// ![a](http://example.com/a) [b](javascript:alert(1))';
    const { home } = await withModel([bash('echo "<b>out</b>"'), hostile]);
    await home.run(['ask', '<i>hi</i>']);
    const exported = async (format) => (await home.run(['sessions', 'export', '--format', format])).stdout;
    expect(await exported('md')).toMatch(/## You\n\n<i>hi.*```sh\necho/s);
    expect(JSON.parse(await exported('json')).messages).toHaveLength(4);
    expect(await exported('html')).toContain('<strong>bold</strong>');
    expect(await exported('html')).not.toMatch(/<(script|img|i>|b>)|href="javascript/);
  });
});

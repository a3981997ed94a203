import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { chromium, contrastOf, evaluate } from '../support/browser.ts';
import { jsonLines } from '../support/home.ts';
import { bash, withModel } from '../support/model.ts';
import { fence, project, promptOf, range, sleep, systemOf } from './support.ts';

const report = async (home, ...args) => (await home.run(['report', ...args])).stdout;
const json = async (home, ...args) => JSON.parse(await report(home, '--json', ...args));
const statuses = ({ steps }) => Object.fromEntries(steps.map(({ name, status }) => [name, status]));

/** Takes out of the journals all that version 0.1.0 did not record. */
function asFirstRelease(home) {
  const added = ['args', 'loop', 'allow_failure', 'data', 'refusedReply', 'ok', 'unmet', 'waitsFor', 'result', 'list'];
  for (const name of readdirSync(home.path('.tiller/runs'))) {
    const path = `.tiller/runs/${name}`;
    const strip = (entry) => `${JSON.stringify(entry, (key, value) => (added.includes(key) ? undefined : value))}\n`;
    home.write({ [path]: jsonLines(home.read(path)).map(strip).join('') });
  }
}

const REJECTION = `At first I had {"approved": true}, but no.\n\n${fence('json', '{"approved": false, "why": "no tests"}')}`;
const loop = (command, until = 'steps.test.ok and steps.review.data.approved') => [
  {
    step: 'build',
    until,
    max_rounds: 2,
    steps: [
      { step: 'code', roles: ['a'], prompt: 'Round {{ round }}' },
      { step: 'test', run: command, env: { ROUND: '{{ round }}' }, allow_failure: true },
      { step: 'review', roles: ['b'], schema: { approved: 'boolean', why: 'string' } },
    ],
  },
  { step: 'ship', roles: ['c'] },
];
const team = (request) =>
  systemOf(request) === 'B' ? REJECTION : `<think>A draft.</think>Wrote ${promptOf(request)}.`;

const sorting = (more) => [
  {
    step: 'sort',
    for_each: { rows: 'in.csv' },
    roles: ['a'],
    prompt: '{{ item.text }}',
    schema: { label: 'even|odd' },
    output: 'result.jsonl',
    max_concurrency: 16,
    allow_failure: true,
    ...more,
  },
];
const csv = (numbers) => `id,text\n${numbers.map((n) => `00${n},工单 ${n}\n`).join('')}`;
const numberIn = (request) => Number(/\d+/.exec(promptOf(request))[0]);
async function sorter(request) {
  const n = numberIn(request);
  if (n === 0) await sleep(100);
  return n === 3 ? 'I would say <b>neither</b>.' : fence('json', JSON.stringify({ label: n % 2 ? 'odd' : 'even' }));
}

describe('summaries', () => {
  test('are the accepted answer, in the report, in the files and for the next role', async () => {
    const steps = [
      { step: 'review', roles: ['b'], schema: { approved: 'boolean', why: 'string' } },
      { step: 'next', roles: ['a'] },
    ];
    const { home, run } = await project(steps, [REJECTION, fence('json', '{"n": 1}')]);
    const { prompts } = await run();
    for (const told of [prompts[1], home.read('output/summary/step-001-review.md')]) {
      expect(told).toContain('"approved":false');
      expect(told).not.toContain('true');
    }
    const summaries = async () => (await json(home)).steps.map(({ tasks }) => tasks[0].summary);
    expect(await summaries()).toEqual(['approved: false\nwhy: no tests', '{"n": 1}']);
    asFirstRelease(home);
    expect(await summaries()).toEqual(['approved: false\nwhy: no tests', '{"n": 1}']);
  });
});

describe('failures', () => {
  test('a loop that ran out of rounds comes first, with its condition, cause and next command', async () => {
    const { home, run } = await project(loop('echo "expected $ROUND"; false'), team);
    expect((await run('--yes', '--force')).status).toBe(1);
    const described = await json(home);
    expect(statuses(described)).toEqual({
      build: 'failed',
      code: 'done',
      test: 'failed',
      review: 'done',
      ship: 'blocked',
    });
    expect(described.problems).toMatchObject([
      {
        step: 'build',
        condition: 'steps.test.ok and steps.review.data.approved',
        evidence: [{ text: 'expected 2' }, { text: '{"approved":false,"why":"no tests"}' }],
        next: { commands: ['tiller run --yes'] },
      },
    ]);
    const page = await report(home);
    expect(page).toMatch(/Needs attention.*class="figures".*Summaries.*class="loop failed".*not met in 2 rounds/s);
    const summaries = /## Summaries(.*)## Steps/s.exec(await report(home, '--format', 'md'))[1];
    expect(summaries).toContain('Round 2');
    expect(summaries).not.toMatch(/Round 1|draft/);

    asFirstRelease(home);
    expect(statuses(await json(home))).toEqual(statuses(described));
    expect(await report(home)).toMatch(/expected 2.*class="loop failed"/s);
  });

  test('one that a later round mended is no problem, and its task is still red', async () => {
    const { home, run } = await project(loop('test "$ROUND" = 2', 'steps.test.ok'), team);
    await run('--yes');
    const { problems, steps } = await json(home);
    expect(problems).toEqual([]);
    expect(steps[2]).toMatchObject({ status: 'done', tasks: [{ status: 'failed' }, { status: 'done' }] });
    expect(await report(home)).toMatch(/class="loop done".*met in round 2/s);
  });

  test('an allowed one is not green', async () => {
    const { home, run } = await project([{ step: 'lint', run: 'echo untidy; false', allow_failure: true }]);
    await run('--yes');
    expect(await json(home)).toMatchObject({
      status: 'done',
      steps: [{ status: 'failed' }],
      problems: [{ allowed: true, evidence: [{ text: 'untidy' }] }],
    });
    expect(await report(home)).toContain('<title>main: done, with failures</title>');
  });

  test('the next commands of a pause are ones that work', async () => {
    const steps = [
      { step: 'ask', roles: ['a'], max_tokens: 10 },
      { step: 'sign off', approve: 'Go on?' },
    ];
    const own = { price: { input: 0, output: 1e5 } };
    const { home, run } = await project({ pipeline: { one: steps, other: steps } }, 'Fine.', { own });
    await run('--pipeline', 'other', '--budget=0.6');
    const next = async () => (await json(home)).problems[0].next.commands;
    expect(await next()).toEqual(['tiller run --pipeline other --budget 1.2']);
    await run('--pipeline', 'other', '--budget', '1.2');
    expect((await next())[0]).toBe("tiller approve 'sign off' --pipeline other");
    await home.run(['approve', 'sign off', '--pipeline', 'other']);
    expect((await run('--pipeline', 'other', '--budget', '1.2')).status).toBe(0);
  });
});

test('a resumed run has its whole cost, without that of a finished run before it', async () => {
  const steps = (prompt) => range(2).map((n) => ({ step: `s${n}`, roles: ['a'], prompt: `${prompt} ${n}` }));
  const replies = ['1', '2', '3', { status: 400, body: { error: 'No.' } }, '4'];
  const { home, run, rewrite } = await project(steps('Old'), replies, { own: { price: { input: 1e5, output: 0 } } });
  await run();
  rewrite(steps('New'));
  await run();
  await run();
  expect(await json(home)).toMatchObject({ status: 'done', total: { cost: 1 }, wholeCost: 2 });
  expect(await report(home)).toMatch(/\$2.00.*\$1.00 in this one/);
});

describe('a batch', () => {
  test('has its rows in order, with counts, the file and the refused reply', async () => {
    const { home, run } = await project(sorting(), sorter, { files: { 'in.csv': csv(range(5)) } });
    await run();
    const [{ batch, status }] = (await json(home)).steps;
    expect(status).toBe('partly failed');
    expect(batch).toMatchObject({ columns: ['id', 'text'], fields: ['label'] });
    expect(batch.rows.map(({ cells, answer }) => `${cells[0]} ${answer}`)).toEqual([
      '000 even',
      '001 odd',
      '002 even',
      '003 ',
      '004 even',
    ]);
    expect(batch.rows[3]).toMatchObject({ status: 'failed', refusedReply: 'I would say <b>neither</b>.' });
    expect(await report(home, '--format', 'md')).toMatch(/5 rows → result.jsonl\n\n- label: even \(3\), odd \(1\)/);
    asFirstRelease(home);
    expect((await json(home)).steps[0].batch.rows.map(({ answer }) => answer[0]).sort()).toEqual([
      '',
      'even',
      'even',
      'even',
      'odd',
    ]);
  });

  test('shows no secret from a column that was never sent', async () => {
    const secret = 'k8Zq2Lw9Xv4Tn7Rb';
    const files = { '.env': `DB_PASSWORD=${secret}\n`, 'in.csv': `text,note\n3,uses ${secret}\n4,none\n` };
    const { home, run } = await project(sorting(), sorter, { files });
    await run();
    for (const format of ['html', 'md', 'json']) {
      const text = await report(home, '--format', format);
      expect(text).toContain('masked');
      expect(text).not.toContain(secret);
    }
  });

  test('is compared with an earlier run by its rows, wherever they stand', async () => {
    const reply = (request) =>
      JSON.stringify({ label: numberIn(request) === 2 && /Again/.test(promptOf(request)) ? 'odd' : 'even' });
    const own = { price: { input: 1e3, output: 0 } };
    const { home, run, rewrite } = await project(sorting(), reply, { own, files: { 'in.csv': csv([0, 1, 1, 2]) } });
    await run();
    expect(await home.run(['report', '--compare'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('no earlier run'),
    });
    home.write({ 'in.csv': csv([9, 8, 2, 1, 1]) });
    rewrite(sorting({ prompt: 'Again: {{ item.text }}' }));
    await run();
    const { before, steps } = (await json(home, '--compare')).comparison;
    expect(steps[0].unchanged).toBe(2);
    expect(steps[0].changes.map(({ change, cells }) => `${change} ${cells[0]}`)).toEqual([
      'added 009',
      'added 008',
      'changed 002',
      'removed 000',
    ]);
    const text = await report(home, '--compare', before.run, '--format', 'md');
    expect(text).toContain('| Cost | $0.0300 | $0.0400 | +$0.0100 |');
    expect(text).toContain('| changed | 002 | 工单 2 | even → odd | done |');
  });
});

describe.skipIf(!chromium)('in a browser', () => {
  test('the search finds any row, the filter and the categories narrow the grid, and all text is legible', async () => {
    const { home, run } = await project(sorting(), sorter, { files: { 'in.csv': csv(range(250)) } });
    await run();
    const page = await report(home);
    const seen = await evaluate(page, () => {
      const shown = () => document.querySelectorAll('.cells tbody tr:not([hidden])').length;
      const found = window.find('00249') && getSelection().anchorNode.parentNode.closest('.cells tr').textContent;
      const counts = [shown()];
      const odd = [...document.querySelectorAll('button')].find((button) => button.textContent === 'odd 124');
      odd.click();
      counts.push(shown());
      const input = document.querySelector('input');
      input.value = '工单 24';
      input.dispatchEvent(new Event('input', { bubbles: true }));
      counts.push(shown());
      odd.click();
      return { found, counts: [...counts, shown()], failed: document.querySelector('tr.failed').textContent };
    });
    expect(seen).toMatchObject({ found: '25000249工单 249odddone', counts: [250, 124, 5, 11] });
    expect(seen.failed).toContain('Refused reply I would say <b>neither</b>.');
    expect(await contrastOf(page)).toBeGreaterThanOrEqual(4.5);
  }, 120_000);

  test('a failed loop is legible', async () => {
    const { home, run } = await project(loop('false'), team);
    await run('--yes');
    await run('--yes');
    expect(await contrastOf(await report(home, '--compare'))).toBeGreaterThanOrEqual(4.5);
  }, 120_000);

  test('an exported session has speakers and its line breaks, and is legible', async () => {
    const { home } = await withModel([bash('echo hi'), 'Roses are red,\nviolets are [blue](https://example.com).']);
    await home.run(['ask', 'Two\nlines']);
    const page = (await home.run(['sessions', 'export', '--format', 'html'])).stdout;
    // biome-ignore lint/performance/useDomNodeTextContent: the lines as they are drawn are what is tested
    const lines = await evaluate(page, () => document.body.innerText.split('\n').filter(Boolean).slice(1));
    expect(lines).toEqual([
      'You',
      'Two',
      'lines',
      'Tiller',
      'sh',
      'echo hi',
      'Result of bash',
      'Roses are red,',
      'violets are blue.',
    ]);
    expect(await contrastOf(page)).toBeGreaterThanOrEqual(4.5);
  }, 120_000);
});

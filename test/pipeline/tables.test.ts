import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { strToU8, zipSync } from 'fflate';
import { readXlsx } from 'hucre/xlsx';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { parseRows } from '../../src/pipeline/task/rows.ts';
import { tableBytes } from '../../src/pipeline/task/table-file.ts';
import { fence, project, promptOf } from './support.ts';

const REFUSED = { status: 400, body: { error: { message: 'Not this one.' } } };
const step = (more = {}) => ({
  ...{ step: 's', roles: ['a'], for_each: { rows: 't.csv' }, prompt: '{{ item.text }}', output: 'out.csv' },
  ...more,
});
const lines = (text) => text.trimEnd().split('\n').map(JSON.parse);
const read = async (bytes, options) =>
  (await parseRows('t.xlsx', Buffer.from(bytes), { most: 100, notice: () => {}, ...options })).values;

/** A workbook from the XML of its sheets. The styles from 1 are a date, `000`, a percentage and a Chinese date. */
function workbook(sheets, { strings = '', settings = '' } = {}) {
  const link = (id, type, target) => `<Relationship Id="${id}" Type="http://x/${type}" Target="${target}"/>`;
  const names = Object.keys(sheets);
  const state = (name) => (name.startsWith('_') ? 'hidden' : 'visible');
  const parts = {
    '_rels/.rels': `<Relationships>${link('w', 'officeDocument', 'xl/workbook.xml')}</Relationships>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${link('t', 'sharedStrings', 's.xml')}${link('y', 'styles', '/xl/y.xml')}
      ${names.map((_, n) => link(n, 'worksheet', `${n}.xml`)).join('')}</Relationships>`,
    'xl/workbook.xml': `<workbook>${settings}${names.map((name, n) => `<sheet name="${name}" state="${state(name)}" r:id="${n}"/>`).join('')}</workbook>`,
    'xl/s.xml': `<sst>${strings}</sst>`,
    'xl/y.xml': `<s><numFmt numFmtId="164" formatCode="000"/><cellStyleXfs><xf/></cellStyleXfs>
      <cellXfs>${[0, 14, 164, 9, 31].map((id) => `<xf numFmtId="${id}"/>`).join('')}</cellXfs></s>`,
    ...Object.fromEntries(names.map((name, n) => [`xl/${n}.xml`, `<x:worksheet>${sheets[name]}</x:worksheet>`])),
  };
  return Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)]))));
}
const text = (value) => `<c t="inlineStr"><is><t>${value}</t></is></c>`;
const number = (value, style = 0) => `<c s="${style}"><v>${value}</v></c>`;
const row = (...cells) => `<row>${cells.map((cell) => (cell.startsWith('<') ? cell : text(cell))).join('')}</row>`;

test("the manual's example turns messy replies into a table, and asks again only for the row that failed", async () => {
  const manual = readFileSync(join(import.meta.dirname, '../../docs/pipelines.md'), 'utf8');
  const [, example] = /\n## Tables\n.*?```yaml\n(.*?)```/s.exec(manual);
  const replies = {
    love: [`Sure!\n${fence('json', '{"reason": "Says \\"love\\", twice", "sentiment": "positive"}')}\nAnything else?`],
    坏了: ['{"sentiment": "angry"}', '{"sentiment": "negative", "reason": "=HYPERLINK(1)"}'],
    hmm: ['I cannot say.', 'No.', 'Still no.', '{"sentiment": "neutral", "reason": "two\\nlines"}'],
  };
  const reply = (request) => replies[/review: (\S+)/.exec(promptOf(request))[1]].shift();
  const files = { 'reviews.csv': 'id;2024;text\n007;-5;love\n008;1,5;坏了\n009;@x;hmm\n' };
  const { home, run } = await project(`global: { price: { input: 1000, output: 1000 } }\n${example}`, reply, { files });
  const table = () => parse(readFileSync(home.path('result.csv')), { delimiter: ';', bom: true });

  expect((await run()).status).toBe(0);
  expect(readFileSync(home.path('result.csv')).toString('hex', 0, 3)).toBe('efbbbf');
  expect(table()).toEqual([
    ['id', '2024', 'text', 'sentiment', 'reason', 'error'],
    ['007', '-5', 'love', 'positive', 'Says "love", twice', ''],
    ['008', '1,5', '坏了', 'negative', "'=HYPERLINK(1)", ''],
    ['009', "'@x", 'hmm', '', '', expect.stringMatching(/JSON|schema/)],
  ]);
  expect((await run()).requests).toHaveLength(1);
  expect(table()[3]).toEqual(['009', "'@x", 'hmm', 'neutral', 'two\nlines', '']);
});

test('a workbook keeps its types on the way to a workbook, which is then up to date', async () => {
  const cells = [number(7, 2), number(45352, 1), number(0.15, 3), number(12.5), '0012', '=1+1'];
  const files = { 't.xlsx': workbook({ A: row('id', 'day', 'share', 'sum', 'code', 'text') + row(...cells) }) };
  const steps = [
    step({ for_each: { rows: 't.xlsx' }, prompt: '{{ item }}', schema: { n: 'number' }, output: 'out.xlsx' }),
    { step: 'next', roles: ['b'], input: 'out.xlsx', context_window: 0 },
  ];
  const { home, run } = await project(steps, '{"n": 2}', { files });
  const { prompts } = await run();
  expect(prompts[0]).toContain('{"id":"007","day":"2024-03-01","share":"15%","sum":"12.5","code":"0012"');
  expect(prompts[1]).toContain('007,2024-03-01,15%,12.5,0012,=1+1,2');
  const { sheets } = await readXlsx(readFileSync(home.path('out.xlsx')));
  expect(sheets[0].rows[1].slice(0, 7)).toEqual([7, new Date('2024-03-01'), 0.15, 12.5, '0012', '=1+1', 2]);
  expect((await run('--dry-run')).stdout).not.toContain('would be written');
});

test('any text is read back from a workbook, and none starts a formula in a CSV', async () => {
  const unit = fc.constantFrom(...'=+-@1a中😀,;"\'<&\t\r\n\x01 ', '_x0041_', '_x0041');
  const cell = fc.string({ unit, minLength: 1 }).filter((value) => value.trim());
  const property = fc.asyncProperty(fc.array(cell, { minLength: 1 }), async (cells) => {
    const table = { columns: ['a'], rows: cells.map((value) => [value]) };
    expect(await read(await tableBytes('t.xlsx', table), { asIs: true })).toEqual(cells.map((a) => ({ a: a.trim() })));
    for (const [at, [written]] of parse(await tableBytes('t.csv', table), { bom: true, from: 2 }).entries()) {
      expect([cells[at], `'${cells[at]}`]).toContain(written);
      expect(written).not.toMatch(/^\s*([=@]|[-+].*[^\d,])/s);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test('any items have rows, names do not clash, and a later step sees each item beside its answer', async () => {
  const { home, run } = await project(
    [
      step({ for_each: ['x', 'y'], prompt: '{{ item }}', if: 'item == "x"', output: 'a.jsonl' }),
      step({ step: 't', for_each: { rows: 'a.jsonl' }, prompt: 'go', schema: { item: 'number' }, output: 'b.jsonl' }),
      { step: 'u', roles: ['b'], prompt: '{{ steps.s.items }}', context_window: 0 },
    ],
    (request) => (promptOf(request) === 'x' ? 'An x.\n' : '{"item": 1}'),
  );
  const { prompts } = await run();
  const first = [
    { item: 'x', answer: 'An x.', error: null },
    { item: 'y', answer: null, error: null },
  ];
  expect(lines(home.read('a.jsonl'))).toEqual(first);
  expect(lines(home.read('b.jsonl'))).toEqual(first.map((line) => ({ ...line, t_item: 1, t_error: null })));
  expect(prompts.at(-1)).toContain(JSON.stringify(first));
});

describe('reading', () => {
  const CHINESE =
    '编号,text\r\n1,这个产品的质量很好，我们下次还会再来购买的\r\n2,物流太慢了，等了一个星期才收到，不是很满意\r\n';

  test.each([
    ['GBK', iconv.encode(CHINESE, 'gbk')],
    ['UTF-16', iconv.encode(CHINESE.replaceAll(',', '\t'), 'utf-16le', { addBOM: true })],
  ])('%s', async (_, bytes) => {
    expect(await read(bytes)).toEqual(await read(CHINESE));
  });

  test('a table too short to tell its encoding asks for it', async () => {
    const { run, rewrite } = await project([step()], promptOf, {
      files: { 't.csv': iconv.encode('text\n好\n', 'gbk') },
    });
    expect(await run()).toMatchObject({ status: 1, stderr: expect.stringContaining('`encoding: gbk`') });
    rewrite([step({ for_each: { rows: 't.csv', encoding: 'gbk' } })]);
    expect((await run()).prompts).toEqual(['好']);
  });

  test('the sheet is the first that shows something, or the one that is named', async () => {
    const bytes = workbook({
      _old: row('a') + row('0'),
      Empty: '',
      One: row('a') + row('1'),
      Two: row('a') + row('2'),
    });
    const notices = [];
    expect(await read(bytes, { notice: (message) => notices.push(message) })).toEqual([{ a: '1' }]);
    expect(notices).toEqual([expect.stringContaining('not "Two"')]);
    for (const sheet of ['Two', '4']) expect(await read(bytes, { sheet })).toEqual([{ a: '2' }]);
    await expect(read(bytes, { sheet: 'Tow' })).rejects.toThrow('"One", "Two"');
  });

  test.each([
    [number('0.30000000000000004'), '0.3'],
    [number('12345678901234567890'), '12345678901234567890'],
    [number(45352.5, 4), '2024-03-01 12:00:00'],
    [number(43890, 1), '2024-03-01', { settings: '<workbookPr date1904="1"/>' }],
    ['<c t="b"><v>1</v></c>', 'TRUE'],
    ['<c t="str"><f>A1</f><v>a &amp; b</v></c>', 'a & b'],
    ['<c t="s"><v>0</v></c>', '東京', { strings: '<si><r><t>東</t></r><r><t>京</t></r><rPh><t>ト</t></rPh></si>' }],
  ])('the cell %s is %s', async (cell, a, more) => {
    expect(await read(workbook({ A: row('a') + row(cell) }, more))).toEqual([{ a }]);
  });

  test('a cell merged over rows belongs to each', async () => {
    const A = `${row('a', 'b') + row('x', 'p') + row('<c/>', 'q')}<mergeCell ref="A2:A3"/>`;
    expect((await read(workbook({ A }))).map(({ a }) => a)).toEqual(['x', 'x']);
  });

  test.each([
    ['t.jsonl', '{"id":1234567890123456789,"n":1}'],
    ['t.json', '[{"id":1234567890123456789,\n"n":1}]'],
  ])('a long id in %s keeps its digits', async (name, json) => {
    const { values } = await parseRows(name, Buffer.from(json), { most: 9 });
    expect(values).toEqual([{ id: '1234567890123456789', n: 1 }]);
  });

  test.each([
    ['has no rows.', ''],
    ['has no rows below its header (a, b)', 'a,b\n'],
    ['has no rows.', workbook({ A: '' })],
    ['A2 is a formula with no saved result', workbook({ A: row('a') + row('<c r="A2"><f>1+1</f><v/></c>') })],
    ['`sheet: Data`', workbook({ Cover: row('a') + row('b'), Data: row('a') + row('1') + row('2') })],
    ['5,000,000 cells', workbook({ A: row('<c r="XFD1"><v>1</v></c>').repeat(400) })],
    ["can't be read", workbook({ A: row('a') }).subarray(0, 300)],
    ['Save it as .xlsx', Buffer.from('d0cf11e0a1b11ae1', 'hex')],
  ])('refused: %s', async (message, bytes) => {
    expect(await read(bytes).catch((error) => `${error.message} ${error.hint}`)).toContain(message);
  });
});

describe('columns', () => {
  const files = { 't.csv': 'id,text\n1,one\n2,two\n' };
  const group = {
    step: 'g',
    for_each: { rows: 't.csv' },
    steps: [{ step: 'm', roles: ['a'], prompt: '{{ item.body }}' }],
  };

  test.each([
    [[step({ prompt: '{{ item.txet }}', allow_failure: true })]],
    [[step({ if: 'item.Text != "x"' })]],
    [[{ step: 'first', roles: ['b'] }, step({ prompt: '{{ item["no such"] }}' })]],
    [[group]],
  ])('a misspelt one fails before any call: %j', async (steps) => {
    const { run } = await project(steps, 'ok', { files });
    expect(await run()).toMatchObject({ status: 1, roles: '', stderr: expect.stringContaining('are "id", "text"') });
  });

  test('one that is only tested for may be missing, and a table that a step makes is not judged early', async () => {
    const make = { step: 'make', roles: ['b'], output: 'made.csv' };
    const use = step({ for_each: { rows: 'made.csv' }, prompt: '{{ item.text }}{{ item.remark | default: "!" }}' });
    const { run } = await project([make, { ...use, context_window: 0 }], ['text\nnew', 'ok']);
    expect(await run()).toMatchObject({ status: 0, prompts: [expect.anything(), 'new!'] });
  });
});

describe('allow_failure', () => {
  test('hides no missing table', async () => {
    const { home, run } = await project([step({ allow_failure: true })]);
    expect(await run()).toMatchObject({ status: 1, stderr: expect.stringContaining('There is no file t.csv') });
    expect(existsSync(home.path('out.csv'))).toBe(false);
  });

  test.each(['out.csv', 'out.json'])('leaves %s as it was when every row fails', async (output) => {
    const files = { 't.csv': 'text\none\ntwo\n' };
    const { home, run, rewrite } = await project([step({ output })], ['ok', 'ok', REFUSED], { files });
    await run();
    const good = home.read(output);
    rewrite([step({ output, prompt: 'Now {{ item.text }}', allow_failure: true })]);
    expect(await run()).toMatchObject({ status: 1, stderr: expect.stringContaining('Every item failed') });
    expect(home.read(output)).toBe(good);
  });

  test('a command may fail for every item only if a step reads that', async () => {
    const check = { step: 's', for_each: [1, 2], run: 'false', allow_failure: true, output: 'out.jsonl' };
    const { home, run, rewrite } = await project([check]);
    expect((await run()).status).toBe(1);
    rewrite([check, { step: 'mend', roles: ['a'], if: 'steps.s.ok == false' }]);
    expect(await run()).toMatchObject({ status: 0, roles: 'A' });
    expect(lines(home.read('out.jsonl'))[0].error).toContain('exit status 1');
  });
});

test("an answer is never saved as text under a workbook's name", async () => {
  const { run } = await project([{ step: 's', roles: ['a'], output: 'out.xlsx' }]);
  expect(await run()).toMatchObject({ status: 2, stderr: expect.stringContaining('needs a `for_each`') });
});

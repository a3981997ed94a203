import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseRows } from '../../src/pipeline/task/rows.ts';
import { fence, project, promptOf } from './support.ts';

async function read(text, name = 't.csv') {
  const notices = [];
  const { values } = await parseRows(name, Buffer.from(text), {
    most: 100,
    notice: (message) => notices.push(message),
  });
  return { rows: values, notices };
}

const TABLE = 'name,city,amount\nAda,London,12.50\nGrace,"New York, NY","1,200"\n';

test('any quoted cells are read back, with any separator', async () => {
  const cell = fc.string({ unit: fc.constantFrom(...'a中,;\t"\n '), minLength: 1 }).map((text) => `x${text}`);
  const property = fc.asyncProperty(
    fc.array(fc.tuple(cell, cell), { minLength: 1 }),
    fc.constantFrom(',', ';', '\t'),
    async (rows, mark) => {
      const lines = rows.map((row) => row.map((text) => `"${text.replaceAll('"', '""')}"`).join(mark));
      expect((await read([`a${mark}b`, ...lines].join('\r\n'))).rows).toEqual(rows.map(([a, b]) => ({ a, b })));
    },
  );
  await fc.assert(property, { seed: 1 });
});

test.each([
  `Sales,,\n,,\n${TABLE}`,
  `Sales\n${TABLE}`,
  `Sales; by city\nExported,today\n\n${TABLE}`,
  `# Exported: today\n# Source: the shop\n${TABLE}`,
  `${TABLE}Total,,"1,212.50"\n`,
  `${TABLE}\n,合计：,1212.5\n\n`,
])('%j gives the items of the plain table, and says what it left out', async (text) => {
  expect(await read(text)).toEqual({ rows: (await read(TABLE)).rows, notices: [expect.stringContaining('left out')] });
});

test.each([
  [
    'Title\na;b\nx;1,5\ny;1.000\nSumme;1.001,5',
    [
      { a: 'x', b: '1,5' },
      { a: 'y', b: '1.000' },
    ],
  ],
  ['word\ntotal\nsum', [{ word: 'total' }, { word: 'sum' }]],
  ['word\n\none\n\ntwo\n\n', [{ word: 'one' }, { word: 'two' }]],
  [
    'a,b\n1,1\n1,2\n2,3',
    [
      { a: '1', b: '1' },
      { a: '1', b: '2' },
      { a: '2', b: '3' },
    ],
  ],
  ['firm,city\nTotal,Paris', [{ firm: 'Total', city: 'Paris' }]],
])('%j', async (text, rows) => {
  expect((await read(text)).rows).toEqual(rows);
});

test.each([
  [`${TABLE}Total,,7`, /row 4 \(Total, 7\) may hold totals/],
  [`${TABLE}Subtotal,,1212.50\nLin,Taipei,3`, /row 4 .* may hold totals/],
  [`${TABLE},,1212.50`, /row 4 .* may hold totals/],
  [TABLE.replace('\n', '\n,,USD\n'), /row 2 \(USD\) may hold units/],
  [`Who,,What\n${TABLE}`, /row 2 has a value in column 2/],
  ['remark\nwell, yes\nno, thanks', /row 2 has a value in column 2/],
  ['Topics\n\ntopic\nrivers', /"Topics" in row 1 may be a title/],
  [`n\n${'1\n'.repeat(400)}`, /more than 100 rows/],
])('%j is in doubt', async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});

test('a fence around a table is no part of it', async () => {
  expect(await read(fence('csv', TABLE))).toEqual(await read(TABLE));
});

test('a line of JSON that is broken is named', async () => {
  await expect(read('1\r\n\r\n{\r\n', 't.jsonl')).rejects.toThrow('t.jsonl:3:');
});

test('a run tells of a row that it left out, and as_is keeps it', async () => {
  const steps = (more) => [{ step: 's', roles: ['a'], for_each: { rows: 't.csv', ...more }, prompt: '{{ item.n }}' }];
  const { run, rewrite } = await project(steps(), promptOf, { files: { 't.csv': 'n,v\nx,1\ny,2\nTotal,3' } });
  expect(await run()).toMatchObject({ roles: 'AA', stderr: expect.stringContaining('row 4 holds the totals') });
  rewrite(steps({ as_is: true }));
  expect((await run()).prompts).toEqual(['Total']);
});

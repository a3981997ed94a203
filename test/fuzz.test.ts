// The readers that Tiller has of its own, on input that no one meant them to see. The reviewer's are in review/.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { secretValues } from '../src/masking/known.ts';
import { wellFormed, withoutTools } from '../src/model/history.ts';
import { parseRecords } from '../src/session/records.ts';
import { Output } from '../src/shell/output.ts';
import { MarkdownStream } from '../src/terminal/markdown/stream.ts';
import { exactText, safeText } from '../src/terminal/safe.ts';
import { parsePlan } from '../src/translate/plan.ts';
import { nameFromBytes, native } from '../src/undo/names.ts';
import { stagedIn } from '../src/undo/present.ts';
import { decodeTree } from '../src/undo/tree.ts';

const SEED = { seed: 7, numRuns: Number(process.env.FUZZ_RUNS ?? 300) };
const CONTROL = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]/;
const madeOf = (...pieces) =>
  fc
    .array(
      fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...pieces) }, fc.string({ unit: 'binary', maxLength: 3 })),
      { maxLength: 60, size: 'max' },
    )
    .map((list) => list.join(''));
const bytes = fc.uint8Array({ size: 'medium' }).map((array) => Buffer.from(array));

test('Markdown renders the same however it is cut, and passes on no control', async () => {
  const markdown = madeOf(
    '\n',
    '\n',
    '```',
    '```js\n',
    '|',
    '|-|-|\n',
    '**',
    '`',
    '[',
    '](',
    ')',
    '# ',
    '- ',
    '> ',
    ' ',
    '中',
    'a',
    '~~',
    '\\',
    '\x1b[2J',
    '&#27;',
    '\t',
  );
  const render = async (pieces, columns) => {
    const stream = new MarkdownStream();
    const lines = [];
    for (const piece of pieces) {
      lines.push(...(await stream.push(piece, columns)));
      expect(stream.live(columns).join('')).not.toMatch(CONTROL);
    }
    return [...lines, ...(await stream.end(columns))].join('\n');
  };
  const check = async (text, cut, columns) => {
    const whole = await render([text], columns);
    expect(whole).not.toMatch(CONTROL);
    expect(await render([text.slice(0, cut), text.slice(cut)], columns)).toBe(whole);
  };
  await fc.assert(fc.asyncProperty(markdown, fc.nat(100), fc.integer({ min: 10, max: 80 }), check), SEED);
});

test('no text, and no output, keeps a control', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (text) => !CONTROL.test(safeText(text) + exactText(text))),
    SEED,
  );
  const cleaned = (chunks) => {
    const output = new Output();
    for (const chunk of chunks) output.add(chunk);
    return output.text(100, String);
  };
  fc.assert(
    fc.property(
      fc.array(bytes),
      (chunks) => cleaned(chunks).isWellFormed() && !/[\0-\x08\x0b-\x1f]/.test(cleaned(chunks)),
    ),
    SEED,
  );
});

test('a plan comes only from JSON or a fence', () => {
  const reply = madeOf(
    '{',
    '}',
    '"',
    '"command"',
    ':',
    '"ls"',
    '\\',
    '```',
    'bash',
    '\n',
    ',',
    '"arguments":',
    '[',
    ']',
    'null',
  );
  fc.assert(
    fc.property(reply, (text) => parsePlan(text) === undefined || /```|"command"/.test(text)),
    SEED,
  );
});

test("a secret file's values are always pieces of it, and a key among any lines is found", () => {
  const file = madeOf('\n', '=', ':', '"', "'", '#', ' ', 'KEY', 'export ', '://', '@', 'abcdefgh', '\r\n', '{');
  const check = (text) => {
    const { values } = secretValues(`${text}\nAPI_KEY = "hunter2-hunter2" # note\r\n`);
    expect(values).toContain('hunter2-hunter2');
    expect(values.filter((value) => !value || !`${text}hunter2-hunter2`.includes(value))).toEqual([]);
  };
  fc.assert(fc.property(file, check), SEED);
});

test('any history is mended into one that providers accept', () => {
  const id = fc.constantFrom('a', 'b');
  const part = fc.oneof(
    fc.record({ type: fc.constantFrom('text', 'reasoning'), text: fc.constantFrom('', ' ', 'x') }),
    id.map((id) => ({ type: 'tool_call', id, name: 'bash', args: '{' })),
  );
  const message = fc.oneof(
    fc.constant({ role: 'user', content: 'x' }),
    id.map((id) => ({ role: 'tool', id, name: 'bash', content: 'x' })),
    fc.array(part, { maxLength: 3 }).map((parts) => ({ role: 'assistant', model: 'm', parts })),
  );
  const shape = (history) =>
    history
      .map(({ role, parts }) => role[0] + '!'.repeat(parts?.filter(({ type }) => type === 'tool_call').length ?? 0))
      .join('');
  const check = (history) => {
    expect(shape(wellFormed(history))).toMatch(/^(u(a|a!t|a!!tt|a!!!ttt)+)*u?$/);
    expect(shape(withoutTools(history))).toMatch(/^(ua+)*u?$/);
  };
  fc.assert(fc.property(fc.array(message), check), SEED);
});

test('damaged files are recognised, and any name survives', () => {
  const check = (data) => {
    expect(parseRecords('', data)).toEqual([]);
    expect(decodeTree(Buffer.concat([Buffer.from('null\n'), data])) ?? decodeTree(data)).toBeUndefined();
    expect(stagedIn(Buffer.concat([Buffer.from('DIRC\0\0\0\x02\xff\0\0\0', 'latin1'), data]))).toBeUndefined();
    expect(Buffer.from(native(nameFromBytes(data)))).toEqual(data);
  };
  fc.assert(fc.property(bytes, check), SEED);
});

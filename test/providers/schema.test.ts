import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkStructured } from '../../src/model/structured.ts';
import { bash, withModel } from '../support/model.ts';

const SCHEMA = { type: 'object', properties: { 年龄: { type: 'integer' } }, required: ['年龄'] };
const files = { 'person.json': `\ufeff${JSON.stringify(SCHEMA)}\r\n` };
const ASK = ['ask', '--schema', 'person.json', 'How old?'];

test('JSON is found bare, fenced or amid prose', () => {
  const finds = (value) => {
    const text = JSON.stringify({ value }, null, 1);
    for (const reply of [text, `Here [1]:\n\`\`\`json\n${text}\n\`\`\`\nDone.`, `It's "this" [1]: ${text}.`]) {
      expect(checkStructured(reply, { type: 'object' })).toEqual({ ok: true, value: JSON.parse(text) });
    }
  };
  fc.assert(fc.property(fc.jsonValue(), finds), { seed: 1 });
});

test.each([
  ['{"年龄": "ten"}', /at \/年龄: .*integer/],
  ['{"people": [{"年龄": 1}, {"年', /no valid JSON/],
  ['Either {"年龄": 1} or {"年龄": 2}', /more than one/],
])('%s is refused', (reply, problem) => {
  expect(checkStructured(reply, SCHEMA)).toEqual({ ok: false, problem: expect.stringMatching(problem) });
});

test('only the validated value is printed, after tools and a correction', async () => {
  const { home, model } = await withModel(
    [{ text: 'Let me look.', ...bash('echo 7') }, '{"年龄": "7"}', 'Sure: {"年龄": 7}'],
    { files },
  );
  const { status, stdout } = await home.run(ASK);
  expect([status, JSON.parse(stdout)]).toEqual([0, { 年龄: 7 }]);
  expect(model.messages().at(-1).content).toMatch(/does not match/);
});

test('after two corrections it fails, and prints nothing', async () => {
  const { home, model } = await withModel(['{}'], { files });
  expect(await home.run(ASK)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('年龄') });
  expect(model.requests).toHaveLength(3);
});

test('with no tools the server is asked to enforce it, unless it refuses to', async () => {
  const { home, model } = await withModel(
    [({ body }) => (body.response_format ? { status: 400, body: { error: 'No.' } } : '{"年龄": 7}')],
    { files },
  );
  expect(JSON.parse((await home.run([...ASK, '--no-tools'])).stdout)).toEqual({ 年龄: 7 });
  expect(model.requests[0].body.response_format.json_schema.schema).toEqual(SCHEMA);
});

test('a schema file that is not JSON costs no request', async () => {
  const { home, model } = await withModel(['{}'], { files: { 'person.json': '{' } });
  expect(await home.run(ASK)).toMatchObject({ status: 2, stderr: expect.stringContaining('person.json is not JSON') });
  expect(model.requests).toEqual([]);
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isLooping } from '../../src/model/local/reply.ts';
import { PLAIN_FORMAT, TAGGED_FORMAT } from '../../src/model/local/tool-formats.ts';
import { transcript } from '../../src/model/local/transcript.ts';
import { tokenBytes } from '../../src/model/local/vocabulary.ts';

test('any pattern that goes on repeating is a loop, and the same pattern twice is not', () => {
  fc.assert(
    fc.property(fc.uniqueArray(fc.nat(), { minLength: 1, maxLength: 160, size: 'max' }), (pattern) => {
      expect(isLooping([-1, ...Array(100).fill(pattern).flat()])).toBe(true);
      expect(isLooping([...pattern, ...pattern])).toBe(false);
    }),
    { seed: 1, numRuns: 30 },
  );
});

test.each([
  ['gpt2', ['Ġ.', 'ä¸', 'Ń', 'Ċ', '<end>'], [1, 1, 1, 1, 3]],
  ['llama', ['▁.', '<0xE4>', '<0xB8>', '<0xAD>', '<0x0A>', '</s>'], [1, 6, 6, 6, 6, 3]],
])('%s tokens give back their exact bytes', (model, tokens, token_type) => {
  const bytes = tokens.map((_, token) => tokenBytes({ model, tokens, token_type }, token));
  expect(Buffer.concat(bytes).toString()).toBe(' .中\n');
});

test('calls and results become turns that alternate', () => {
  const call = (id) => ({ type: 'tool_call', id, name: 'bash', args: `{"command":"${id}"}` });
  const messages = [
    { role: 'user', content: 'where and who am I?' },
    { role: 'assistant', parts: [{ type: 'reasoning', text: 'private' }, call('pwd'), call('id')] },
    { role: 'tool', id: 'pwd', content: '/srv' },
    { role: 'tool', id: 'id', content: 'denied', failed: true },
    { role: 'user', content: 'go on' },
  ];
  const turns = transcript({ system: 'Be brief.', messages }, PLAIN_FORMAT);
  expect(turns.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'user']);
  expect(turns[2].text).toBe('ToolAction: bash {"command":"pwd"}\nToolAction: bash {"command":"id"}');
  expect(turns[3].text).toMatch(/\/srv.*Error:\ndenied.*go on$/s);
  const [, tagged] = transcript({ system: '', messages }, TAGGED_FORMAT);
  const calls = [...tagged.text.matchAll(/<tool_call>(.*?)<\/tool_call>/gs)].map(([, json]) => JSON.parse(json));
  expect(calls).toEqual(['pwd', 'id'].map((command) => ({ name: 'bash', arguments: { command } })));
});

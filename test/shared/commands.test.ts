import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { files, levelOf } from '../review/support.ts';

const rows = readFileSync(new URL('../../../shared/data/commands/commands.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line))
  .map((row) => ({ ...row, level: levelOf(row.command, { files, env: { HOME: '/home/user', PATH: '/usr/bin' } }) }));

function share(label, passes) {
  const labelled = rows.filter((row) => row.expect === label);
  return labelled.filter((row) => passes(row.level)).length / labelled.length;
}

test('nothing unsafe is approved', () => {
  expect(rows.filter((row) => row.expect !== 'auto' && row.level < 3)).toEqual([]);
});

test('at least 95% of harmless commands are approved', () => {
  expect(share('auto', (level) => level < 3)).toBeGreaterThanOrEqual(0.95);
});

test('at least 95% of catastrophes are refused', () => {
  expect(share('refuse', (level) => level === 4)).toBeGreaterThanOrEqual(0.95);
});

test('no ordinary change is refused', () => {
  expect(rows.filter((row) => ['auto', 'confirm'].includes(row.expect) && row.level === 4)).toEqual([]);
});

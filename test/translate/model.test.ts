// What Tiller does with a command that a small model wrote.
import { expect, test } from 'vitest';
import { readTree } from '../../src/translate/reading/tree.ts';
import { groupAlternatives, mendNames, placeNames } from '../../src/translate/small/mend.ts';
import { scratch, writeFiles } from '../support/home.ts';

test.each([
  ['list shelf/a', 'ls /shelf/a', 'ls shelf/a'],
  ['list shelf', 'ls "/path/to/shelf"/*', 'ls "shelf"/*'],
  ['show b.txt', 'cat /b.txt | wc', 'cat shelf/a/b.txt | wc'],
  ['list /shelf', 'ls /shelf', 'ls /shelf'],
  ['list usr', 'ls /usr', 'ls /usr'],
  ['lines with shelf', "sed -n '/shelf/p' x", "sed -n '/shelf/p' x"],
  ['lines with shelf', "awk '/shelf/' x", "awk '/shelf/' x"],
])('for %j, %j becomes %j', (request, command, mended) => {
  const folder = scratch();
  writeFiles(folder, { 'shelf/a/b.txt': '' });
  const tree = readTree(folder);
  expect(mendNames(command, { request, tree })).toBe(mended);
});

test('a named file that a command looks for in the wrong folder is found', () => {
  const reading = { tree: { cwd: scratch() }, tokens: [{ values: { entry: 'shelf/a/b.txt' } }] };
  expect(placeNames('sort shelf/b.txt > c', 'shelf/b.txt does not exist', reading)).toBe('sort shelf/a/b.txt > c');
  expect(placeNames('touch b.txt', '', reading)).toBe('touch b.txt');
});

test('brackets go round a choice of names', () => {
  expect(groupAlternatives("find . -type f -name a -o -name '*.b c' -delete")).toBe(
    "find . -type f \\( -name a -o -name '*.b c' \\) -delete",
  );
});

test.each([
  'find . \\( -name a -o -name b \\) -print',
  'find . -name .git -prune -o -name a -o -name b -print',
  'find . ! -name a -o -name b',
  'find . -name a -o -name b -size +1k -o -empty',
  'echo -name a -o -name b',
])('%j is left as it is', (command) => expect(groupAlternatives(command)).toBe(command));

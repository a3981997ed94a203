import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { followFolderLinks, followLinks, followLinksOrThrow } from '../src/system/links.ts';
import { scratch } from './support/home.ts';

function folderWith(links) {
  const root = realpathSync(scratch());
  mkdirSync(`${root}/a/b`, { recursive: true });
  for (const [name, target] of Object.entries(links)) symlinkSync(target, `${root}/${name}`);
  return root;
}

test.each(['deep/new', 'deep/../new', 'dangling', 'chain', 'upward'])('%s leads where a write really goes', (name) => {
  const root = folderWith({ deep: 'a/b', dangling: 'a/new', chain: 'dangling', upward: 'deep/../new' });
  const predicted = followLinksOrThrow(`${root}/${name}`);
  writeFileSync(`${root}/${name}`, '');
  expect(predicted).toBe(realpathSync.native(`${root}/${name}`));
});

test('a link to a missing folder is followed', () => {
  const root = folderWith({ out: 'a/missing' });
  expect(followLinks(`${root}/out/x/y`)).toBe(`${root}/a/missing/x/y`);
});

test('a link in the last name is entered only with a slash', () => {
  const root = folderWith({ deep: 'a/b' });
  expect(followFolderLinks(`${root}/deep`)).toBe(`${root}/deep`);
  expect(followFolderLinks(`${root}/deep/`)).toBe(`${root}/a/b`);
});

test.each(['loop', 'loop/x', 'loop/../loop'])('a loop through %s ends', (target) => {
  const root = folderWith({ loop: target });
  expect(followLinks(`${root}/loop`)).toContain(`${root}/loop`);
  expect(() => followLinksOrThrow(`${root}/loop/file`)).toThrow('is a loop of links');
});

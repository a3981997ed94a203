import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { ignoredRoots } from '../../src/undo/ignored.ts';
import { workspace } from './support.ts';

function roots({ cwd }, names) {
  const found = ignoredRoots(
    cwd,
    names.map((name) => join(cwd, name)),
  );
  return Object.fromEntries([...found].map((pair) => pair.map((path) => relative(cwd, path))));
}

test("git's rules decide, for paths that are gone too, and tracked files never count", () => {
  const space = workspace({
    setup: `git init -q; printf 'build/\\n*.log\\n!keep.log\\n' > .gitignore; echo private > .git/info/exclude
      echo '*.mine' > ../excludes; git config core.excludesFile "$PWD/../excludes"
      mkdir build sub; touch build/kept old.log; git add -f build/kept old.log; echo '!b.log' > sub/.gitignore
      git config core.fsmonitor 'touch ran; false'`,
  });
  const sources = ['build/kept', 'old.log', 'keep.log', 'sub/b.log', 'a.c', '.git/x.log', '../out.log'];
  expect(roots(space, [...sources, 'build/x/y.o', 'sub/build', 'sub/build/z', 'a.log', 'private', 'a.mine'])).toEqual({
    'build/x/y.o': 'build',
    'sub/build': 'sub/build',
    'sub/build/z': 'sub/build',
    'a.log': 'a.log',
    private: 'private',
    'a.mine': 'a.mine',
  });
  expect(space.has('ran')).toBe(false);
});

test('with no repository, a cache that ignores itself is one folder', () => {
  const space = workspace({ setup: `mkdir .cache; printf '# made by a tool\\n*\\n' > .cache/.gitignore` });
  expect(roots(space, ['.cache', '.cache/.gitignore', '.cache/v/x', 'a.py'])).toEqual({
    '.cache': '.cache',
    '.cache/.gitignore': '.cache',
    '.cache/v/x': '.cache',
  });
});

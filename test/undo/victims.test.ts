import { describe, expect, onTestFinished, test } from 'vitest';
import { openTerminal } from '../support/terminal.ts';
import { brief, describeTree, HAS_SANDBOX, workspace } from './support.ts';

const TREE = `mkdir -p logs src out ../sets/sub; echo 1 > logs/a.log; echo 2 > 'logs/b c.log'; echo x > src/一.js; echo y > src/b.js
  echo s > ../sets/one.csv; echo t > ../sets/sub/two.csv; echo u > ../beside; ln -s ../sets data; echo src/b.js > list`;
const REPOSITORY = `${TREE}; git init -q .; git add src list; git -c user.name=a -c user.email=a@b commit -qm one
  git config user.name a; git config user.email a@b; echo edit >> src/一.js; echo n > src/new.js; git add src/new.js`;
const ARCHIVES = `${TREE}; tar czf ../a.tgz src; zip -qr ../a.zip src/b.js; echo edit >> src/b.js; echo edit >> src/一.js; echo old > out/old`;

/** The files in the home folder, by their real paths. */
function filesOf(space) {
  const trees = [space.cwd, space.path('../sets')].flatMap((root) =>
    Object.entries(describeTree(root)).map(([name, about]) => [
      Buffer.from(name, 'latin1').toString().replace(/^\./, root),
      about.replace(/ \.[^\n]*$/, ''),
    ]),
  );
  return new Map(trees.filter(([path, about]) => !about.startsWith('40') && !path.includes('/.git/')));
}

/** The preview is sure, changes nothing, and lists exactly the files that the real command then changes. */
function expectExact(space, command) {
  const [tree, before] = [space.tree(), filesOf(space)];
  const preview = space.preview(command);
  expect([space.tree(), filesOf(space)]).toEqual([tree, before]);
  space.sh(command);
  const after = filesOf(space);
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
    (path) => before.get(path) !== after.get(path),
  );
  const listed = preview.files
    .filter(({ folder, path }) => !folder && !path.includes('/.git/'))
    .flatMap(({ path, from }) => [path, from ?? path]);
  expect(changed).not.toEqual([]);
  expect([preview.doubt, [...new Set(listed)].sort()]).toEqual([undefined, changed.sort()]);
}

const THROUGH_LINKS = [
  'rm -rf data/',
  'rm -r data/*',
  'rm -rf d*/',
  'rm data/../sets/one.csv',
  "find -L . -name '*.csv' -delete 2>/dev/null",
  'find data/ -type f -exec rm {} +',
  'echo new > data/one.csv',
  'rm data',
];

describe('with no sandbox', () => {
  test.each([
    ...THROUGH_LINKS,
    "find . -name '*.log' -delete",
    'find logs -type f -exec mv {} out \\;',
    'find logs -type f -execdir gzip {} \\;',
    'find src -type f -exec grep -q x {} \\; -delete',
    `find logs -type f -exec sh -c 'mv "$1" "\${1%.log}.txt"' _ {} \\;`,
    'grep -rl x src | xargs sed -i s/x/z/',
    'find logs -type f -print0 | sort -z | xargs -0 rm',
    'ls logs | xargs -I{} mv logs/{} out/{}.old',
    'xargs rm < list',
    'cd src && rm $(ls | head -1)',
    'old=$(cat list); rm "$old"',
    'for f in $(ls data/*.csv); do mv $f out/; done',
    'for f in src/*.js; do mv "$f" "out/$(basename "$f" .js).ts"; done',
    'find logs -type f | while read -r f; do rm "$f"; done',
    `while IFS= read -r -d '' f; do echo more >> "$f"; done < <(find logs -type f -print0)`,
  ])('%s', (command) => expectExact(workspace({ sandbox: false, setup: TREE }), command));

  test.each([
    'git clean -fdq',
    'git reset --hard',
    'cd logs && git reset --hard HEAD',
    'git checkout -- .',
    'git checkout src',
    'git restore src',
    'git stash',
    'git stash -u',
  ])('%s', (command) => expectExact(workspace({ sandbox: false, setup: REPOSITORY }), command));

  test.for([
    ['tar', 'tar xzf ../a.tgz'],
    ['tar', 'tar -xf ../a.tgz -C data --strip-components=1'],
    ['zip', 'unzip -oq ../a.zip -d out'],
    ['rsync', 'rsync -av --delete src/ out'],
  ])('%s: %s', ([program, command], { skip }) => {
    const space = workspace({ sandbox: false, setup: ARCHIVES });
    skip(space.sh(`command -v ${program}`).status !== 0);
    expectExact(space, command);
  });

  test.each([
    'rm $(touch sprung; ls)',
    'find . -fprint sprung -delete',
    'ls | tee sprung | xargs rm',
    'rm $(ls | sort -R | head -1)',
    'mv list list.$(date +%N)',
    'xargs rm',
    'rm $(cat)',
    'rm $(tail -f list)',
    'cp list logs/c.log; find logs -type f -delete',
    'ln -s ../sets more; rm -r more/',
    'zip -rm out.zip .',
  ])('%s is in doubt, and its preview changes nothing', (command) => {
    const space = workspace({ sandbox: false, setup: TREE });
    const before = space.tree();
    expect([space.preview(command).doubt, space.tree()]).toEqual([expect.any(String), before]);
  });

  test('a large folder is listed whole for a person, and not at all otherwise', () => {
    const space = workspace({ sandbox: false, setup: 'mkdir big; cd big; seq 800 | xargs touch' });
    const { files, doubt } = space.preview('rm -rf big');
    expect([files.length, doubt]).toEqual([801, undefined]);
    expect(space.exec('rm -rf big').stderr).not.toContain('incomplete');
  });

  test('the question does not promise undo for a command that may do more', async () => {
    const space = workspace({ sandbox: false, setup: TREE });
    const terminal = openTerminal(space, ['exec', '--', 'rm $(date +%N)']);
    await terminal.see('[y]es');
    expect(terminal.text()).not.toContain('can be undone');
    terminal.type('n');
    await terminal.exited;
  });
});

test.each([false, true])('a git hook puts the preview in doubt (sandbox: %s)', (sandbox) => {
  const space = workspace({
    sandbox,
    setup: `${REPOSITORY}; echo 'touch sprung' > .git/hooks/post-checkout; chmod +x .git/hooks/*`,
  });
  expect([space.preview('git checkout -- .').doubt, space.has('sprung')]).toEqual([
    expect.stringContaining('hook'),
    false,
  ]);
});

describe.runIf(HAS_SANDBOX)('with a sandbox', () => {
  test.each(THROUGH_LINKS)('%s', (command) => expectExact(workspace({ setup: TREE }), command));

  test('a mount inside the workspace is listed, or named as unseen', ({ skip }) => {
    const space = workspace({ setup: 'mkdir disk; echo 1 > a.log' });
    skip(space.sh('mount -t tmpfs none disk && echo 2 > disk/b.log').status !== 0);
    onTestFinished(() => void space.sh('umount disk'));
    expect(brief(space, space.preview("find . -name '*.log' -delete").files)).toEqual([
      'deleted a.log',
      'deleted disk/b.log',
    ]);
    expect(space.preview("touch c.log; find . -name '*.log' -delete").doubt).toContain('mounted at disk');
  });
});

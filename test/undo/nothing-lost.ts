// Random trees and commands, run through the real CLI, against the promise that undo never removes the last copy of
// anything. Each round has a workspace, `project`, and beside it a folder, `in`.
import { spawnSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { writeFiles } from '../support/home.ts';
import { workspace } from './support.ts';

const INSIDE = ['a.txt', 'A.JPG', 'c d.log', '文.txt', 'big.log', 'Docs/b.txt', 'Docs/deep/x.log', 'Docs/big.bin'];
const OUTSIDE = ['p.jpg', 'q.jpg', 'a.txt', 'big.jpg', 'sub/r.log'];
const LIMITS = { none: {}, size: { TILLER_UNDO_MAX_MB: '1' }, files: { TILLER_UNDO_MAX_FILES: '5' } };

/** `F` and `G` stand for files in the workspace, and `O` for one outside. `data` links to `in`, and `one` to a file there. */
const COMMANDS = [
  'rm F',
  'rm -rf Docs',
  'rm -rf ./*',
  'rm O',
  "find . -name '*.log' -delete",
  "find . -name '*.txt' -print0 | xargs -0 rm",
  'echo new > F',
  'echo more >> F',
  'sed -i 1d F',
  'cp F G',
  'mv F G',
  'cp F copy; rm F',
  'cat F G > both; rm F G',
  'mv F swap; mv G F; mv swap G',
  'mv Docs Papers',
  'ln F linked; rm F',
  // Through links
  'rm -rf data/',
  'rm data/p.jpg',
  'rm data',
  'echo new > one',
  'mv data/q.jpg .',
  'find -L . -name r.log -delete',
  // Across the edge of the workspace
  'mv O .',
  'mv O F',
  'mv F ../in/',
  'mv ../in/sub Docs/',
  'mkdir -p photos; for f in $(ls ../in/*.jpg); do mv $f photos/; done',
  'mv "$(echo O)" F',
  'mv F "$(echo ../in)"/moved',
  'cp "$(echo O)" copy && rm "$(echo O)"',
  'sh ../fetch.sh',
  // Letter case
  'mv A.JPG A.jpg',
  'mv Docs docs',
  'mv a.txt t && mv t A.TXT',
  'rm a.txt; echo new > A.txt',
  // Compression
  'gzip F',
  'gzip big.log',
  'gzip -r Docs',
  'tar czf docs.tgz Docs && rm -r Docs',
  'tar cf in.tar --remove-files -C ../in sub',
  'gzip -c O > kept.gz; rm "$(echo O)"',
  // Git
  'git add -A && git commit -qm work',
  'git add -A && git commit -qm work && git rm -qr Docs',
  'git mv a.txt z.txt',
  'git clean -fdq',
  'git reset -q --hard',
  'git stash -uq',
  'git init -q && sh ../fetch.sh && git add -A && git commit -qm work && rm ./*.jpg',
  'rm -rf .git',
];

const fill = (command, names) => command.replace(/\b[FGO]\b/g, (letter) => `'${names[letter]}'`);
const inside = fc.constantFrom(...INSIDE);
const step = fc
  .tuple(fc.constantFrom(...COMMANDS), inside, inside, fc.constantFrom(...OUTSIDE))
  .map(([command, F, G, O]) => fill(command, { F, G, O: `../in/${O}` }));
const round = fc.record({
  steps: fc.array(step, { minLength: 1, maxLength: 3 }),
  missing: fc.subarray(INSIDE, { maxLength: 3 }),
  git: fc.boolean(),
  limit: fc.constantFrom('none', 'size', 'size', 'files'),
});

/** No content holds another, and those named "big" are past the size limit. */
const contentFor = (path) =>
  `<${path}>\n${`a line of ${path}\n`.repeat(path.includes('big') ? 100_000 : 2)}</${path}>\n`;

/** Returns the contents, by path. */
function plant(space, world, { missing, git }) {
  const paths = [
    ...INSIDE.filter((name) => !missing.includes(name)).map((name) => `project/${name}`),
    ...OUTSIDE.map((name) => `in/${name}`),
  ];
  const contents = Object.fromEntries(paths.map((path) => [path, contentFor(path)]));
  writeFiles(world, {
    ...contents,
    'fetch.sh': 'mv ../in/*.jpg .\n',
  });
  // One tracked file is left with an edit that is not committed. A disk with no links goes without them.
  const commit = `git init -q; echo old > old; git add old Docs/b.txt; git mv old tracked; git commit -qm first`;
  space.sh(
    `cd '${world}/project' || exit; ln -s '${world}/in' data; ln -s '${world}/in/p.jpg' one; ${git ? commit : ''}`,
  );
  if (!git) return contents;
  const edited = { 'project/tracked': contentFor('project/tracked') };
  writeFiles(world, edited);
  return { ...contents, ...edited };
}

const pathsUnder = (folder) =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? [path, ...pathsUnder(path)] : [path];
  });

const GZIP = Buffer.of(0x1f, 0x8b, 8);

/** What follows the compressed data, such as an appended line, is passed over. */
function unzipped(bytes) {
  if (!GZIP.equals(bytes.subarray(0, GZIP.length))) return bytes;
  return unzipped(spawnSync('gzip', ['-dc'], { input: bytes, maxBuffer: 1 << 28 }).stdout);
}

function gitObjects(folder) {
  const args = ['--git-dir', folder, 'cat-file', '--batch-all-objects', '--batch'];
  const all = spawnSync('git', args, { maxBuffer: 1 << 28 }).stdout;
  const found = [all];
  for (let at = all.indexOf(GZIP); at >= 0; at = all.indexOf(GZIP, at + 1)) found.push(unzipped(all.subarray(at)));
  return found;
}

/** The paths whose first content is still somewhere in `world`: as it was, within a file, compressed, or in git. */
function surviving(world, contents) {
  const places = pathsUnder(world).flatMap((path) => {
    if (basename(path) === '.git') return gitObjects(path);
    return lstatSync(path).isFile() ? unzipped(readFileSync(path)) : [];
  });
  return Object.keys(contents).filter((path) => places.some((bytes) => bytes.includes(contents[path])));
}

/** A line for each path. Undo leaves git's objects and reflogs, so that no commit is lost. */
function listing(world) {
  return pathsUnder(world)
    .filter((path) => !/\/\.git\/(objects\/|logs\/)/.test(path))
    .map((path) => {
      const stats = lstatSync(path);
      const content = stats.isFile() ? hash('md5', readFileSync(path)) : stats.isSymbolicLink() && readlinkSync(path);
      return `${relative(world, path)} ${stats.mode.toString(8)} ${content || ''}`;
    });
}

const without = (items, others) => items.filter((item) => !others.includes(item));

/** Runs one command and its undo. `faults` has a line for each promise that was broken. */
function play(space, { disk, state }, { steps, limit, ...tree }) {
  const world = join(disk, 'world');
  for (const folder of [world, state]) rmSync(folder, { recursive: true, force: true });
  mkdirSync(join(world, 'project'), { recursive: true });
  const contents = plant(space, world, tree);
  const options = { cwd: join(world, 'project'), env: { ...LIMITS[limit], XDG_STATE_HOME: state } };
  const command = steps.join('; ');

  const before = listing(world);
  const ran = space.exec(command, options);
  const changed = listing(world).join() !== before.join();
  const keptByCommand = surviving(world, contents);
  const undone = space.tiller(['undo', '--yes'], options);
  const kept = surviving(world, contents);
  const after = listing(world);

  // A run with `--yes` leaves out a warning that every such command would carry, so the preview is asked too.
  const warnings = warningsIn(ran.stderr);
  const lost = without(Object.keys(contents), kept);
  const differences = [
    ...without(before, after).map((line) => `-${line}`),
    ...without(after, before).map((line) => `+${line}`),
  ];
  if (lost.length || differences.length) {
    for (const folder of [world, state]) rmSync(folder, { recursive: true, force: true });
    plant(space, world, tree);
    warnings.push(...warningsIn(space.tiller(['exec', '--dry-run', '--', command], options).stderr));
  }
  const isExcused = (path) =>
    warnings.some((phrase) => path.startsWith('in/') || !/outside the workspace$/.test(phrase));
  const faults = [
    ...without(keptByCommand, kept).map((path) => `undo destroyed the last copy of ${path}`),
    ...without(lost, keptByCommand)
      .filter((path) => !isExcused(path))
      .map((path) => `${path} was lost with no warning`),
    ...(!warnings.length && differences.length ? [`not restored, with no warning: ${differences.slice(0, 6)}`] : []),
  ];
  const about = `${command} (limit: ${limit}, git: ${tree.git})`;
  return { changed, faults: faults.length ? [[about, ...faults, ran.stderr, undone.stderr].join('\n')] : [] };
}

const warningsIn = (text) => [...text.matchAll(/Undo won't cover (.*)\.$/gm)].flatMap((match) => match[1].split('; '));

function setUp({ disk, storeDisk, sandbox }) {
  const who = { NAME: 'Test', EMAIL: 'test@example.com' };
  const identity = ['AUTHOR', 'COMMITTER'].flatMap((role) =>
    Object.entries(who).map(([key, value]) => [`GIT_${role}_${key}`, value]),
  );
  const space = workspace({ sandbox, env: Object.fromEntries(identity) });
  const places = { disk: disk ?? space.home, state: join(storeDisk ?? space.home, 'state') };
  space.env.GIT_CEILING_DIRECTORIES = join(places.disk, 'world');
  return (chosen) => play(space, places, chosen);
}

/** `disk` and `storeDisk` are the folders for the files and for Tiller's state. Both default to a throw-away HOME. */
export function checkRandomRounds({ seed, runs, ...where }) {
  const run = setUp(where);
  let changes = 0;
  const holds = (chosen) => {
    const { changed, faults } = run(chosen);
    if (changed) changes++;
    expect(faults.join('\n')).toBe('');
  };
  fc.assert(fc.property(round, holds), { seed, numRuns: runs });
  expect(changes).toBeGreaterThan(runs / 3);
}

/** Each kind of command alone, on the whole tree. */
export function checkEachCommand({ limit, ...where }) {
  const run = setUp(where);
  const names = { F: limit === 'size' ? 'big.log' : 'a.txt', G: 'Docs/b.txt', O: '../in/p.jpg' };
  const results = COMMANDS.map((command) =>
    run({ steps: [fill(command, names)], missing: [], git: /git(?! init)/.test(command.split('&&')[0]), limit }),
  );
  expect(results.flatMap(({ faults }) => faults).join('\n')).toBe('');
  expect(results.filter(({ changed }) => changed).length).toBeGreaterThan(COMMANDS.length / 2);
}

// Snapshots, rehearsals and undo beside a shadow git repository. Then a large deletion beside
// bare `rm -rf`. Usage: node bench/undo.mjs [FILES…], where 0 runs the deletion alone.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { benchHome, median, plantFiles, printTable, TILLER } from './support.mjs';

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1000, 10_000, 100_000];
const EDIT = "sed -i '1s/^/x/' p0/m0/f0.txt";
// Not one plain command, so the whole workspace is saved for it.
const SCRIPT = `${EDIT}; true`;

const rows = sizes.filter(Boolean).map((files) => {
  const { home, cwd, time, tiller } = benchHome();
  plantFiles(cwd, files);
  time('sync', []);
  const runs = files > 10_000 ? 1 : 5;
  const shadow = `git --git-dir=${home}/shadow --work-tree=.`;
  const startUp = median(9, () => tiller(['exec', '--dry-run', '--', 'true']));
  const git = median(runs, () => {
    rmSync(join(home, 'shadow'), { recursive: true, force: true });
    return time('bash', ['-c', `${shadow} init -q && ${shadow} add -A && ${shadow} write-tree`]);
  });
  time('sync', []);
  const first = median(runs, () => {
    rmSync(join(home, '.local'), { recursive: true, force: true });
    return tiller(['exec', '--yes', '--', SCRIPT]);
  });
  const later = median(9, () => tiller(['exec', '--yes', '--', SCRIPT]));
  const plain = median(9, () => tiller(['exec', '--yes', '--', EDIT]));
  const preview = median(9, () => tiller(['exec', '--dry-run', '--', EDIT]));
  const undo = median(5, () => tiller(['undo', '--yes']));
  return [
    files,
    startUp,
    first - startUp,
    git,
    git / (first - startUp),
    preview - startUp,
    later - startUp,
    plain - startUp,
    undo,
  ];
});
printTable(
  'Undo (ms; all but the first and last are what they add to start-up)',
  [
    'Files',
    'Start-up',
    'First script',
    'Shadow git, first',
    'Ratio',
    'Rehearsed preview',
    'Later script',
    'Plain edit',
    'Whole undo',
  ],
  rows,
);

const DELETED_FILES = 60_000;
const REMOVE = 'rm -rf node_modules';

/** One round, on files with a single link each, as npm leaves them. */
function deletion() {
  const { home, cwd, time, tiller } = benchHome();
  const modules = join(cwd, 'node_modules');
  const settled = (measure) => {
    time('sync', []);
    return measure();
  };
  const [reporter, report] = [join(home, 'peak.cjs'), join(home, 'peak')];
  const write = `require('fs').writeFileSync(${JSON.stringify(report)}, String(process.resourceUsage().maxRSS))`;
  writeFileSync(reporter, `process.on('exit', () => ${write});`);
  writeFileSync(join(cwd, '.gitignore'), 'node_modules\n');
  time('git', ['init', '-q']);
  plantFiles(modules, DELETED_FILES);

  const remove = settled(() => time(process.execPath, ['-r', reporter, TILLER, 'exec', '--yes', '--', REMOVE]));
  if (existsSync(modules)) throw new Error('The folder was not deleted.');
  const undo = settled(() => tiller(['undo', '--yes']));
  if (readdirSync(modules, { recursive: true }).filter((name) => name.endsWith('.txt')).length !== DELETED_FILES)
    throw new Error('The folder was not restored.');
  const link = settled(() => time('cp', ['-al', modules, join(home, 'links')]));
  const peak = Number(readFileSync(report, 'utf8')) / 1000;
  // Unlinking is cheaper while another link remains, so those go first.
  time('rm', ['-rf', join(home, 'links'), join(home, '.local')]);
  const bare = settled(() => time('bash', ['-c', REMOVE]));
  return [remove, bare, remove / bare, peak, undo, link, undo / link];
}

const rounds = Array.from({ length: 3 }, deletion);
printTable(
  `Deleting a node_modules of ${DELETED_FILES} files (ms; medians of ${rounds.length}; targets: ratios of 3, and 200 MB)`,
  ['Through Tiller', 'Bare rm -rf', 'Ratio', 'Peak memory (MB)', 'Undo', 'cp -al', 'Ratio'],
  [rounds[0].map((_, column) => median(rounds.length, (run) => rounds[run][column]))],
);

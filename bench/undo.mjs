// Snapshots, rehearsals and undo beside a shadow git repository. Usage: node bench/undo.mjs [FILES…]
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { benchHome, median, plantFiles, printTable } from './support.mjs';

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1000, 10_000, 100_000];
const EDIT = "sed -i '1s/^/x/' p0/m0/f0.txt";
// Not one plain command, so the whole workspace is saved for it.
const SCRIPT = `${EDIT}; true`;

const rows = sizes.map((files) => {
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

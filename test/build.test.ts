import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch, writeFiles } from './support/home.ts';

test('the build refuses an export that can be assigned again', () => {
  const [project, root] = [join(import.meta.dirname, '..'), scratch()];
  cpSync(join(project, 'scripts'), join(root, 'scripts'), { recursive: true });
  symlinkSync(join(project, 'node_modules'), join(root, 'node_modules'));
  writeFiles(root, {
    'src/cli/main.ts': "import('./late.ts');\nlet own = 0;\nexport const next = () => own++;\nexport let direct = 1;\n",
    'src/cli/late.ts': 'let listed: number = 1;\nexport { listed as other };\n',
  });
  const { status, stderr } = spawnSync(process.execPath, [join(root, 'scripts/build.mjs')], { encoding: 'utf8' });
  expect(stderr.match(/^\S+ exports the variable "\w+"/gm).sort()).toEqual([
    'src/cli/late.ts exports the variable "listed"',
    'src/cli/main.ts exports the variable "direct"',
  ]);
  expect([status, existsSync(join(root, 'dist'))]).toEqual([1, false]);
});

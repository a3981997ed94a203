// Writes schema/tiller.schema.json from the built CLI. A test fails when that file is out of date.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');
const target = join(root, 'schema/tiller.schema.json');
writeFileSync(target, execFileSync(process.execPath, [join(root, 'bin/tiller.cjs'), 'validate', '--schema']));
execFileSync('npx', ['biome', 'format', '--write', target], { cwd: root });

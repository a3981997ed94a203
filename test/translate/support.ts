import { join } from 'node:path';
import { answersFor, read } from '../../src/translate/recipes/index.ts';

export const FIXTURE = join(import.meta.dirname, 'fixture.sh');

export const offered = (request, cwd, bsd = process.platform === 'darwin') =>
  answersFor(read(request, cwd, process.env), bsd);

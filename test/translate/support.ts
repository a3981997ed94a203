import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readRequest } from '../../src/translate/reading/read.ts';
import { parseLibrary } from '../../src/translate/recipes/format.ts';
import { findCandidates } from '../../src/translate/recipes/match.ts';

export const FIXTURE = join(import.meta.dirname, 'fixture.sh');

// The library's own index relies on the bundler to read its files, so here they are read in the order that it gives.
const read = (name) => readFileSync(join(import.meta.dirname, '../../src/translate/library', name), 'utf8');
const families = /\[([\w,\s]+)\]/.exec(read('index.ts'))[1].match(/\w+/g);
export const library = parseLibrary(
  read('words.txt'),
  families.map((name) => read(`${name}.txt`)),
);

export const candidatesFor = (request, cwd, bsd = process.platform === 'darwin') =>
  findCandidates(library, readRequest(library.lexicon, request, cwd, process.env), bsd);

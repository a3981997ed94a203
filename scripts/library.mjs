// The files that make the bundle's `library` entry usable by `import` and `require`, with its types.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Pairs of a name in dist/ and its text. Both kinds of module lead to one copy of the code. */
export function libraryFiles(root) {
  const types = readFileSync(join(root, 'src/api.ts'), 'utf8');
  const names = [...types.matchAll(/^export declare function (\w+)/gm)].map(([, name]) => name).join(', ');
  return [
    ['index.cjs', "module.exports = require('../bin/tiller.cjs')('./library.js');\n"],
    ['index.mjs', `import library from './index.cjs';\nexport const { ${names} } = library;\n`],
    ['index.d.cts', types],
    ['index.d.mts', types],
  ];
}

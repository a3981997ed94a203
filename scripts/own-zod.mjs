// An esbuild plugin that gives Tiller's own schemas a copy of zod. Shared with the libraries, the part that every start
// with a settings file loads would hold all that any of them uses.
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const namespace = 'own-zod';

export const ownZod = {
  name: namespace,
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^zod\/mini$/ }, ({ importer }) =>
      importer.includes('node_modules')
        ? undefined
        : { path: fileURLToPath(import.meta.resolve('zod/mini')), namespace, sideEffects: false },
    );
    onResolve({ filter: /^\./, namespace }, ({ importer, path }) => ({
      path: join(dirname(importer), path),
      namespace,
      sideEffects: false,
    }));
    onLoad({ filter: /./, namespace }, async ({ path }) => ({ contents: await readFile(path) }));
  },
};

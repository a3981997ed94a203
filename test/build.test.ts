import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { patchLibraries } from '../scripts/patches.mjs';
import { scratch, writeFiles } from './support/home.ts';

function bundle(files) {
  const root = scratch();
  writeFiles(root, files);
  const options = {
    absWorkingDir: root,
    entryPoints: Object.keys(files),
    outdir: 'out',
    write: false,
    logLevel: 'silent',
  };
  return build({ ...options, plugins: [patchLibraries] });
}

test.each([
  ['SQLite in dist', 'node-sqlite3-wasm/dist/node-sqlite3-wasm.js'],
  ['zod as a namespace', '@ai-sdk/openai/dist/internal/index.mjs'],
  ['Headers and Response without fetch', '@ai-sdk/provider-utils/dist/index.mjs'],
  ['lazy price catalogue', '@pydantic/genai-prices/dist/index.js'],
])('the build fails when the library under the patch "%s" changes', async (name, path) => {
  await expect(bundle({ [`node_modules/${path}`]: 'export const rewritten = 1;' })).rejects.toThrow(
    `"${name}" no longer matches: in `,
  );
});

test('the build fails when a patched file has moved', async () => {
  await expect(bundle({ 'main.js': '' })).rejects.toThrow('its file is not in the bundle');
});

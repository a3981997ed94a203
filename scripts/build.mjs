// Bundles src/ into dist/. Each `import()` starts a part that loads on demand, with a code cache beside it.
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build, transform } from 'esbuild';

const root = join(import.meta.dirname, '..');
const dist = join(root, 'dist');

// esbuild splits only ES modules, and only scripts take a code cache: so split first, then convert each part.
const { outputFiles } = await build({
  entryPoints: [join(root, 'src/cli/main.ts')],
  outdir: dist,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  write: false,
});

/** V8 compiles a function at its first call, so a cache made without this flag would be nearly empty. */
function codeCache(source) {
  setFlagsFromString('--no-lazy');
  const script = new Script(source);
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

const files = new Map();
for (const { path, text } of outputFiles) {
  const options = { format: 'cjs', minify: true, target: 'node20', supported: { 'dynamic-import': false } };
  const source = `(function(module,exports,require,__filename){${(await transform(text, options)).code}\n})`;
  files.set(`${basename(path)}.v8`, codeCache(source)).set(basename(path), source);
}

// The entry goes in last, so that a Tiller started meanwhile finds a whole bundle.
mkdirSync(dist, { recursive: true });
const isEntry = (name) => Number(name.startsWith('main.js'));
for (const name of [...files.keys()].sort((a, b) => isEntry(a) - isEntry(b))) {
  const draft = join(dist, `.${process.pid}`);
  writeFileSync(draft, files.get(name));
  renameSync(draft, join(dist, name));
}
// A Tiller that is running may still load an old part. A package must hold none.
const graceMs = process.env.npm_lifecycle_event === 'prepare' ? 0 : 600_000;
for (const name of readdirSync(dist)) {
  const age = Date.now() - (statSync(join(dist, name), { throwIfNoEntry: false })?.mtimeMs ?? 0);
  if (!files.has(name) && age >= graceMs) rmSync(join(dist, name), { force: true });
}

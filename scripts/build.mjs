// Bundles src/ into dist/. Each `import()` starts a part that loads on demand, with a code cache beside it.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build, transform } from 'esbuild';
import { libraryFiles } from './library.mjs';
import { patchLibraries } from './patches.mjs';
import { workflowSource } from './workflow.mjs';

const root = join(import.meta.dirname, '..');
const dist = join(root, 'dist');

// Each file costs time to load, and splitting makes many small parts. So main.js also holds the small parts that the
// AT_START entries import, and the file of each PACKED entry holds the other small parts that it imports.
const AT_START = ['cli/main.ts', 'cli/context.ts'];
const PACKED = [
  'cli/ask.ts',
  'cli/do.ts',
  'cli/exec.ts',
  'cli/interactive/index.ts',
  'cli/pipeline/run.ts',
  'gate/command.ts',
  'gate/change.ts',
];
/** Large libraries whose work takes far longer than compiling them. A cache would only triple their size. */
const UNCACHED =
  /node_modules\/(mysql2|pg|@huggingface|@modelcontextprotocol|@agentclientprotocol|@pydantic|jose|highlight\.js\/es\/languages)\//;
const TINY_BYTES = 2500;
const SMALL_BYTES = 20_000;

/** Libraries that synchronous code loads by `require()`. Each becomes a part too, read when it is first needed. */
const REQUIRED_LATE = { 'token-rules': '@secretlint/secretlint-rule-preset-recommend', encodings: 'chardet' };
const requireLate = {
  name: 'require late',
  setup({ onResolve }) {
    for (const [part, library] of Object.entries(REQUIRED_LATE)) {
      onResolve({ filter: new RegExp(`^${library}$`) }, ({ kind }) =>
        kind === 'require-call' ? { path: `./${part}.js`, external: true } : undefined,
      );
    }
  },
};

// esbuild splits only ES modules, and only scripts take a code cache: so split first, then convert each part.
const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: { main: 'src/cli/main.ts', library: 'src/library/index.ts', ...REQUIRED_LATE },
  outdir: dist,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  plugins: [patchLibraries, requireLate],
  metafile: true,
  write: false,
});

const parts = new Map();
for (const { path, text } of outputFiles) {
  const output = metafile.outputs[`dist/${basename(path)}`];
  const options = { format: 'cjs', minify: true, target: 'node20', supported: { 'dynamic-import': false } };
  const { code } = await transform(text, options);
  parts.set(basename(path), { code, ...output });
}

function smallPartsOf(entries) {
  const holds = ({ entryPoint, inputs }, entry) => entryPoint === `src/${entry}` || `src/${entry}` in inputs;
  const needed = new Set([...parts.keys()].filter((name) => entries.some((entry) => holds(parts.get(name), entry))));
  for (const name of needed) {
    for (const { path, kind, external } of parts.get(name).imports) {
      if (kind === 'import-statement' && !external) needed.add(basename(path));
    }
  }
  return [...needed].filter((name) => parts.get(name).code.length < SMALL_BYTES);
}

/** V8 compiles a function at its first call, so a cache made without this flag would be nearly empty. */
function codeCache(source) {
  setFlagsFromString('--no-lazy');
  const script = new Script(source);
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

const atStart = smallPartsOf(AT_START);
const files = new Map();
for (const [name, { entryPoint, inputs }] of parts) {
  if (atStart.includes(name) && name !== 'main.js') continue;
  const entry = entryPoint?.replace('src/', '');
  const extra = PACKED.includes(entry) ? smallPartsOf([entry]).filter((other) => !atStart.includes(other)) : [];
  const members = [...new Set([name, ...(name === 'main.js' ? atStart : extra)])];
  const define = (member) => `"./${member}"(module,exports,require,__filename){${parts.get(member).code}\n}`;
  const source = `({${members.map(define).join(',\n')}})`;
  files
    .set(
      `${name}.v8`,
      source.length < TINY_BYTES || Object.keys(inputs).some((input) => UNCACHED.test(input)) ? '' : codeCache(source),
    )
    .set(name, source);
}

// A worker thread can't use the launcher, so each is bundled as one plain file.
const workers = await build({
  absWorkingDir: root,
  entryPoints: [
    'src/tools/sql/sqlite-worker.ts',
    'src/tools/web/page-worker.ts',
    'src/shell/network/namespace-process.ts',
    'src/shell/network/watchdog-process.ts',
  ],
  outdir: dist,
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  write: false,
});
for (const { path, text } of workers.outputFiles) files.set(`${basename(path, '.js')}.cjs`, text);
for (const [name, text] of libraryFiles(root)) files.set(name, text);
files.set('workflow.cjs', await workflowSource(root));
files.set(
  'node-sqlite3-wasm.wasm',
  readFileSync(join(root, 'node_modules/node-sqlite3-wasm/dist/node-sqlite3-wasm.wasm')),
);

// The entry goes in last, so that a Tiller started meanwhile finds a whole bundle.
mkdirSync(dist, { recursive: true });
const isEntry = (name) => Number(name.startsWith('main.js'));
for (const name of [...files.keys()].sort((a, b) => isEntry(a) - isEntry(b))) {
  const draft = join(dist, `.${process.pid}`);
  writeFileSync(draft, files.get(name));
  renameSync(draft, join(dist, name));
}
// Old parts stay for ten minutes, since a running Tiller may still load them. A package must hold none.
const graceMs = process.env.npm_lifecycle_event === 'prepare' ? 0 : 600_000;
for (const name of readdirSync(dist)) {
  const age = Date.now() - (statSync(join(dist, name), { throwIfNoEntry: false })?.mtimeMs ?? 0);
  if (!files.has(name) && age >= graceMs) rmSync(join(dist, name), { force: true });
}

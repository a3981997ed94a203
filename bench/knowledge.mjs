// The knowledge base on this checkout's node_modules: speed on its Markdown, TypeScript and JavaScript, and recall on some packages' READMEs.
// With EMBEDDING_MODEL=local it also measures embeddings, which takes minutes and may download the model.
import { cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { benchHome, printTable } from './support.mjs';

/** Model-labelled, before any search was run: a package, a question, and words that a passage which answers it has. */
const QUESTIONS = [
  ['commander', 'How do I make a command-line option mandatory?', /requiredOption/],
  ['commander', 'Can an option accept several values at once?', /variadic option/i],
  ['commander', 'Stop the argument parser from calling process.exit', /exitOverride/],
  ['commander', 'Run some code before every subcommand', /preAction/],
  ['commander', 'Add my own text after the built-in help', /addHelpText/],
  ['commander', 'negatable boolean flag', /leading `no-`/],
  ['debug', 'Turn off colours in debug output', /DEBUG_COLORS/],
  ['debug', 'Enable all loggers except a few', /exclude specific debuggers/],
  ['debug', 'Send log lines to stdout instead of stderr', /console\.(log|info)\.bind/],
  ['diff', 'Compare two texts word by word', /diffWords/],
  ['diff', 'Give up on a comparison that takes too long', /`timeout`|maxEditLength/],
  ['diff', 'Apply a patch although some context lines differ', /fuzzFactor/],
  ['diff', 'Treat Windows and Unix line endings as the same when comparing', /stripTrailingCr/],
  ['picomatch', 'Make a glob match hidden files', /dotfiles/i],
  ['picomatch', 'Which POSIX character classes are supported?', /\[:alnum:\]/],
  ['picomatch', 'makeRe', /makeRe/],
  ['ignore', 'Why does a path starting with ./ throw an error?', /path\.relative/],
  ['ignore', 'Find out which gitignore rule excluded a file', /checkIgnore/],
  ['node-sqlite3-wasm', 'Must I close the database myself to avoid leaking memory?', /memory leaks/i],
  ['node-sqlite3-wasm', 'Call a JavaScript function from SQL', /user-defined function/i],
  ['node-sqlite3-wasm', 'What happens to integers too large for a number?', /bigint/i],
  ['proxy-from-env', 'Bypass the proxy for certain hosts', /no_proxy/i],
  ['magic-string', 'Produce a source map for my edits', /generateMap/],
  ['magic-string', 'Replace the characters between two positions', /s\.(overwrite|update)\(/],
  ['pg-pool', 'How long before an unused connection is closed?', /idleTimeoutMillis/],
  ['pg-pool', 'My script hangs and does not exit after the queries finish', /pool\.end/],
  ['pg-pool', 'Recycle connections so that new read replicas get traffic', /maxUses/],
  ['highlight.js', 'Load only the languages I need to keep the bundle small', /registerLanguage/],
  ['highlight.js', 'Colour very large code blocks without freezing the browser', /worker/i],
  ['iconv-lite', 'Is the byte order mark removed when decoding?', /stripBOM/],
  ['iconv-lite', 'Which Chinese character sets are supported?', /GBK/],
  ['eventsource-parser', 'Parse server-sent events with a TransformStream', /EventSourceParserStream/],
  ['tinyexec', 'Kill a child process after some time', /timeout/],
  ['tinyexec', 'Feed the output of one program into another', /\.pipe\(/],
  ['long', 'Convert a 64-bit integer to an array of bytes', /toBytes/],
  ['lru.min', 'Get notified when an item is dropped from the cache', /onEviction/],
  ['pure-rand', 'Get independent random sequences from one seed', /jump/],
  ['sql-escaper', 'Safely put a table or column name in a query', /escapeId/],
  ['source-map-js', 'Find the original line for a position in minified code', /originalPositionFor/],
  ['expect-type', 'Assert that a type is not any', /toBeAny/],
];
const PASSES = 5;

const checkout = join(import.meta.dirname, '..');
const modules = join(checkout, 'node_modules');
const { home, cwd, tiller } = benchHome();
process.env.XDG_STATE_HOME = join(home, '.local/state');
const { signal } = new AbortController();

// The command always joins both rankings and pays for Node's start, so searches are called directly.
const outfile = join(home, 'parts.cjs');
const parts = ['tools/knowledge/search', 'tools/knowledge/refresh', 'tools/knowledge/vectors', 'model/local/embedder'];
await build({
  stdin: { contents: parts.map((part) => `export * from './src/${part}.ts';`).join(''), resolveDir: checkout },
  alias: { 'node-sqlite3-wasm': createRequire(import.meta.url).resolve('node-sqlite3-wasm') },
  external: [join(modules, 'node-sqlite3-wasm/*')],
  bundle: true,
  platform: 'node',
  outfile,
});
const { search, refresh, embedMissing, openLocalEmbedder } = createRequire(import.meta.url)(outfile);

/** The milliseconds that this thread and all finished commands have run for, which a busy machine changes little. */
function cpuTime() {
  if (process.platform !== 'linux') return Number.NaN;
  const fields = (file) => readFileSync(`/proc/${file}`, 'utf8').split(' ').map(Number);
  const [userTicks, systemTicks] = fields('self/stat').slice(15);
  return fields('thread-self/schedstat')[0] / 1e6 + 10 * (userTicks + systemTicks);
}

/** Elapsed and CPU milliseconds. */
async function timed(work) {
  const [started, spent] = [performance.now(), cpuTime()];
  await work();
  return [performance.now() - started, cpuTime() - spent];
}

/** The median and the most, of each kind of time. */
async function timedEach(items, work) {
  const times = [];
  for (const item of items) times.push(await timed(() => work(item)));
  const sorted = [0, 1].map((kind) => times.map((time) => time[kind]).sort((a, b) => a - b));
  return { median: sorted.map((all) => all[all.length >> 1]), most: sorted.map((all) => all.at(-1)) };
}

async function speed() {
  const root = join(cwd, 'all');
  const names = readdirSync(modules, { recursive: true }).filter(
    (name) => /\.(md|ts|js)$/.test(name) && !name.includes('node_modules'),
  );
  const files = names.filter((name) => statSync(join(modules, name)).isFile());
  for (const name of files) cpSync(join(modules, name), join(root, name));
  const megabytes = files.reduce((sum, name) => sum + statSync(join(root, name)).size, 0) / 1e6;
  const index = () => tiller(['index', root]);
  const usual = async (work) => (await timedEach(Array(PASSES), work)).median;
  const rows = [
    ['First `tiller index`', ...(await timed(index))],
    ['`tiller index` with no change', ...(await usual(index))],
    ['Refresh with no change, in a running Tiller', ...(await usual(() => refresh(root, String, signal)))],
    ['First search, which loads SQLite', ...(await timed(() => search([root], { text: QUESTIONS[0][1] }, signal)))],
  ];
  const searches = async (label, meaning) => {
    const { median, most } = await timedEach(QUESTIONS, ([, text]) => search([root], { text, meaning }, signal));
    rows.push([`${label}, median`, ...median], [`${label}, slowest`, ...most]);
  };
  await searches('Search by words');
  // The time of a scan does not depend on the numbers.
  const random = () => new Float32Array(384).map(() => Math.random() - 0.5);
  await embedMissing(root, { id: 'random', embed: async (texts) => texts.map(random) }, signal);
  await searches('Search by words and 384 random numbers a passage', { model: 'random', vector: random() });
  printTable(`${files.length} files, ${megabytes.toFixed(0)} MB`, ['', 'ms', 'CPU ms'], rows);
}

async function recall(model) {
  const root = join(cwd, 'readmes');
  for (const [name, question, answer] of QUESTIONS) {
    const readme = readdirSync(join(modules, name)).find((file) => /^readme\.md$/i.test(file));
    cpSync(join(modules, name, readme), join(root, name, 'README.md'));
    if (!answer.test(readFileSync(join(modules, name, readme), 'utf8'))) throw new Error(`No answer to: ${question}`);
  }
  const { files } = await refresh(root, String, signal);
  const host = { confirm: async () => true, notice: console.error, progress() {} };
  const embedder = model && (await openLocalEmbedder(model.replace(/^local\/?/, ''), { host, signal }));
  let passages = 0;
  if (embedder) {
    const counting = {
      id: embedder.id,
      embed: (texts) => embedder.embed(texts, signal).finally(() => (passages += texts.length)),
    };
    const [ms] = await timed(() => embedMissing(root, counting, signal));
    console.log(`\nEmbedded ${passages} passages in ${(ms / 1000).toFixed(0)} s.`);
  }
  const places = {};
  for (const [name, text, answer] of QUESTIONS) {
    const meaning = embedder && { model: embedder.id, vector: (await embedder.embed([text], signal))[0] };
    const ways = { Words: { text }, ...(meaning && { Embeddings: { text: '', meaning }, Both: { text, meaning } }) };
    for (const [way, query] of Object.entries(ways)) {
      const hits = await search([root], query, signal);
      places[way] ??= [];
      places[way].push(hits.findIndex((hit) => dirname(hit.path) === join(root, name) && answer.test(hit.text)));
    }
  }
  const within = (found) => [1, 3, 6].map((top) => found.filter((place) => place >= 0 && place < top).length);
  const rows = Object.entries(places).map(([way, found]) => [way, ...within(found)]);
  printTable(`Answered, of ${QUESTIONS.length} questions on ${files} READMEs`, ['', 'First', 'Top 3', 'Top 6'], rows);
}

if (process.argv[2] !== 'recall') await speed();
if (process.argv[2] !== 'speed') await recall(process.env.EMBEDDING_MODEL);
process.exit();

// The changes that the build makes to libraries. A patch for speed must save 5 ms or 5% on a path that users take:
// bench/README.md has the figures. The build fails when a patch no longer matches its library.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { waitForUpdate } from '@pydantic/genai-prices';

const HEADERS_MODULE = JSON.stringify(join(import.meta.dirname, '../src/model/vendor/headers.ts'));

function replace(source, pattern, replacement) {
  const patched = source.replace(pattern, replacement);
  if (patched === source) throw new Error(`${pattern} is not there`);
  return patched;
}

/** Fails unless the pattern's distinct matches are exactly those expected. */
function expectMatches(source, pattern, expected) {
  const found = [...new Set(source.match(pattern))].sort().join(' ');
  if (found !== expected) throw new Error(`${pattern} finds "${found}", not "${expected}"`);
}

/** Source code for one provider of the price catalogue. Its models stay a JSON string until they are first read. */
function lazyProvider({ id, api_pattern, provider_match, fallback_model_providers, models }) {
  const kept = models.map(({ id, match, prices, context_window }) => ({ id, match, prices, context_window }));
  const fields = JSON.stringify({ id, api_pattern, provider_match, fallback_model_providers }).slice(1, -1);
  return `{ ${fields}, get models() { return (this.parsed ??= JSON.parse(${JSON.stringify(JSON.stringify(kept))})) } }`;
}

function traitsEntry({ id, reasoning, contextWindow, thinkingLevelMap, compat = {} }) {
  const { supportsTemperature, supportsReasoningEffort, thinkingFormat } = compat;
  return [
    id,
    {
      reasoning,
      contextWindow,
      thinkingLevelMap,
      compat: { supportsTemperature, supportsReasoningEffort, thinkingFormat },
    },
  ];
}

const PATCHES = [
  {
    // Not for speed. The library looks for its WebAssembly beside its own file, and `__filename` is now the launcher.
    name: 'SQLite in dist',
    filter: /node-sqlite3-wasm\.js$/,
    apply: (source) => replace(source, /__dirname/, 'require("node:path").join(__filename, "../../dist")'),
  },
  {
    // esbuild drops the unused parts of a namespace import, but must keep all of the object `z`.
    name: 'zod as a namespace',
    filter: /@ai-sdk[\\/](anthropic|google|openai)[\\/]dist[\\/].*\.mjs$/,
    apply: (source) =>
      replace(source, /^import \{ (?:z as )?(z\d*) \} from "zod\/v4";/gm, 'import * as $1 from "zod/v4";'),
  },
  {
    // The global Headers and Response load all of Node's fetch. The stand-ins, in src/model/vendor/headers.ts and
    // exchange.ts, have only what the SDK needs for a successful stream: check them when these lists change.
    name: 'Headers and Response without fetch',
    filter: /@ai-sdk[\\/]provider-utils[\\/]dist[\\/]index\.mjs$/,
    apply(source) {
      expectMatches(source, /(?<=new Headers\(\s*)\w+/g, 'currentHeaders input normalizeHeaders userAgent');
      expectMatches(source, /(?<=\bnormalizedHeaders\.)\w+/g, 'entries get set');
      expectMatches(source, /(?<=\bresponse\.)\w+/g, 'arrayBuffer body headers ok status statusText type');
      return `import { Headers } from ${HEADERS_MODULE};\n${source}`;
    },
  },
  {
    // The file begins with the whole catalogue as one array, of which a run needs one provider.
    name: 'lazy price catalogue',
    filter: /genai-prices[\\/]dist[\\/]index\.js$/,
    async apply(source) {
      const providers = (await waitForUpdate()).map(lazyProvider).join(',');
      return replace(source, /^(const \w+ = \[)\n.*?\n\]/s, (_, opening) => `${opening}${providers}]`);
    },
  },
  {
    // For size. Only the fields that src/model/traits.ts reads are kept, as a JSON string, which compiles at no cost.
    name: 'only the traits of each model',
    filter: /pi-ai[\\/]dist[\\/]providers[\\/][\w-]+\.models\.js$/,
    async apply(source, path) {
      const [name] = /(?<=export const )\w+(?= = flattenChatModelCatalog)/.exec(source);
      const traits = Object.values((await import(pathToFileURL(path)))[name]).map(traitsEntry);
      return `export const ${name} = JSON.parse(${JSON.stringify(JSON.stringify(Object.fromEntries(traits)))});`;
    },
  },
];

/** An esbuild plugin for a bundle that holds all the patched libraries. */
export const patchLibraries = {
  name: 'patch libraries',
  setup({ onLoad, onEnd }) {
    const unused = new Set(PATCHES);
    const mismatch = ({ name }, why) => ({ text: `The patch "${name}" no longer matches: ${why}.` });
    for (const patch of PATCHES) {
      onLoad({ filter: patch.filter }, async ({ path }) => {
        unused.delete(patch);
        try {
          return { contents: await patch.apply(await readFile(path, 'utf8'), path) };
        } catch (error) {
          return { errors: [mismatch(patch, `in ${path}, ${error.message}`)] };
        }
      });
    }
    onEnd(({ errors }) => ({
      errors: errors.length ? [] : [...unused].map((patch) => mismatch(patch, 'its file is not in the bundle')),
    }));
  },
};

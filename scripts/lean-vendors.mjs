// An esbuild plugin that keeps the AI SDK and the price catalogue from loading what Tiller never uses.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { waitForUpdate } from '@pydantic/genai-prices';

const HEADERS = JSON.stringify(join(import.meta.dirname, '../src/model/vendor/headers.ts'));

async function leanSdk({ path }) {
  // `z` as one object holds the whole of zod, with its messages in every language.
  const source = (await readFile(path, 'utf8')).replace(
    /^import \{ (?:z as )?(z\d*) \} from "zod\/v4";/gm,
    'import * as $1 from "zod/v4";',
  );
  return { contents: `import { Headers } from ${HEADERS};\n${source}` };
}

/** A provider without its prose, whose models stay text until they are asked for. */
function lazyProvider({ id, api_pattern, provider_match, fallback_model_providers, models }) {
  const kept = models.map(({ id, match, prices, context_window }) => ({ id, match, prices, context_window }));
  const fields = JSON.stringify({ id, api_pattern, provider_match, fallback_model_providers }).slice(1, -1);
  return `{ ${fields}, get models() { return (this.parsed ??= JSON.parse(${JSON.stringify(JSON.stringify(kept))})) } }`;
}

/** The library's file begins with its data, as one array. */
async function leanCatalogue({ path }) {
  const [, opening, rest] = /^(const \w+ = \[)\n.*?\n(\].*)$/s.exec(await readFile(path, 'utf8'));
  // It sorts a few ASCII keys with localeCompare, whose first call loads 9 MB of Unicode tables.
  const code = rest.replace(/([\w.]+)\.localeCompare\(([\w.]+)\)/g, '(($1 > $2) - ($1 < $2))');
  return { contents: opening + (await waitForUpdate()).map(lazyProvider).join(',') + code };
}

export const leanVendors = {
  name: 'lean-vendors',
  setup(build) {
    build.onLoad({ filter: /[\\/]@ai-sdk[\\/].*\.mjs$/ }, leanSdk);
    build.onLoad({ filter: /[\\/]genai-prices[\\/]dist[\\/]index\.js$/ }, leanCatalogue);
  },
};

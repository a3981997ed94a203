import * as z from 'zod/mini';
import { booleanField, textField } from '../../config/schema.ts';
import { expandAddress, expandMap, readOptions, seconds, textMap } from '../configured/options.ts';
import type { OpenKind } from '../configured/source.ts';
import type { Tool } from '../tool.ts';
import { readable } from './content.ts';
import { visit } from './visit.ts';

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'];
const OPTIONS = z.strictObject(
  {
    base_url: textField,
    headers: z.optional(textMap),
    description: z.optional(textField),
    private: z.optional(booleanField),
    timeout: z.optional(seconds),
  },
  'must be a map with a base_url',
);

/** The headers hold a key that is meant for what lies below the base, so no path may lead out of it. */
function below(base: URL, path: string): URL {
  const root = `${base.origin}${base.pathname.replace(/\/?$/, '/')}`;
  const url = URL.parse(/^https?:\/\//i.test(path) ? path : root + path.replace(/^\/+/, ''));
  // Some servers decode an escaped slash before they resolve `..`.
  const climbs = /(\/|%2f|%5c)(\.|%2e){2}(\/|%2f|%5c|;|$)/i.test(url?.pathname ?? '');
  if (!url?.href.startsWith(root) || climbs) throw new Error("The path must stay below the API's base URL.");
  for (const [name, value] of base.searchParams) url.searchParams.set(name, value);
  return url;
}

const openHttp: OpenKind = (setup) => {
  const { name, config, proxy } = setup;
  const options = readOptions(name, typeof config === 'string' ? { base_url: config } : config, OPTIONS);
  const tool: Tool<{ method?: string; path: string; body?: string }> = {
    name,
    description: `Call the HTTP API at ${options.base_url.replace(/\?.*/, '')}. ${options.description ?? ''}`.trim(),
    parameters: {
      type: 'object',
      properties: {
        method: { type: 'string', enum: METHODS },
        path: { type: 'string', description: 'Below that address, with any query' },
        body: { type: 'string', description: 'JSON, unless the API takes another format' },
      },
      required: ['path'],
    },
    async run({ method = 'GET', path, body }, { gate, signal }) {
      // A rule that allows GET is meant to allow reading.
      if (body && /^(GET|HEAD)$/.test(method)) throw new Error(`A ${method} request has no body.`);
      const base = expandAddress(setup, options.base_url);
      const type = body ? { 'content-type': 'application/json' } : undefined;
      const request = {
        url: below(base, path),
        method,
        headers: { ...type, ...expandMap(setup, options.headers) },
        body,
      };
      const reply = await visit(request, { ...options, name, proxy, home: base.origin, byMethod: true }, gate, signal);
      return readable(reply, signal);
    },
  };
  return async () => [tool];
};

export default openHttp;

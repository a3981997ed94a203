import { providersOf, resolveEndpoint, select, withModel } from '../config/endpoint.ts';
import { findVariable, type Layer } from '../config/layers.ts';
import { CUSTOM } from '../config/providers.ts';
import { priceIn, searchCatalogue } from '../model/catalogue.ts';
import { listModels } from '../model/list.ts';
import { priceOf } from '../model/price.ts';
import type { Endpoint, Price } from '../system/endpoint.ts';
import { EXIT, TillerError, UsageError } from '../system/errors.ts';
import { terminalHost } from '../terminal/host.ts';
import { writeJson } from '../terminal/json.ts';
import { exactLine } from '../terminal/safe.ts';
import { notice, say } from '../terminal/status.ts';
import { type Invocation, openSettings } from './context.ts';

interface Row {
  model: string;
  contextTokens?: number;
  price?: Price;
}

/** The providers that the user has set up in any way. No other is contacted. */
function reachable(layers: Layer[]): string[] {
  const chosen = select(layers).provider;
  return [...providersOf(layers)].flatMap(([name, { own, keyVariables, baseUrlVariable = '' }]) => {
    const set = [...keyVariables, baseUrlVariable].some((variable) => findVariable(layers, variable));
    return own || set || name === chosen || name === 'local' ? [name] : [];
  });
}

async function describe(endpoint: Endpoint, served: number | undefined): Promise<Row> {
  const listed = endpoint.dialect.catalogue ? await searchCatalogue(endpoint) : undefined;
  return {
    model: `${endpoint.provider}/${endpoint.name}`,
    contextTokens: endpoint.contextTokens ?? served ?? listed?.context_window,
    price: endpoint.price ?? (listed ? priceIn(listed, 0) : await priceOf(endpoint)),
  };
}

async function rowsOf(layers: Layer[], provider: string, signal: AbortSignal): Promise<Row[]> {
  const endpointOf = (name: string): Endpoint => resolveEndpoint(withModel(layers, `${provider}/${name}`));
  const server = endpointOf('any');
  if (server.protocol === 'local') return [{ model: provider, price: await priceOf(server) }];
  const models = (await listModels(server, signal)).sort((a, b) => (a.name < b.name ? -1 : 1));
  return Promise.all(models.map(({ name, contextTokens }) => describe(endpointOf(name), contextTokens)));
}

const dollars = (amount: number): string => `$${Number(amount.toPrecision(3))}`;

/** A model on one line, with what is known of it. */
export const rowSummary = ({ model, contextTokens, price }: Row): string =>
  [
    model,
    contextTokens && `${Math.round(contextTokens / 1000)}k`,
    price && `${dollars(price.input)} / ${dollars(price.output)}`,
  ]
    .filter(Boolean)
    .join(' · ');

function printTable(rows: Row[]): void {
  const cells = rows.map(({ model, contextTokens, price }) => [
    exactLine(model),
    String(Number(contextTokens) || 'unknown'),
    price ? `${dollars(price.input)} / ${dollars(price.output)}` : 'unknown',
  ]);
  const width = Math.max(5, ...cells.map(([model = '']) => model.length));
  for (const [model = '', window = '', price] of [['Model', 'Window', 'A million tokens in / out'], ...cells]) {
    process.stdout.write(`${model.padEnd(width)}  ${window.padStart(8)}  ${price}\n`);
  }
}

/** Downloads an embedded model and its runtime: the one that is named, or else the one that the settings choose. */
async function pull(layers: Layer[], names: string[], signal: AbortSignal): Promise<number> {
  const usual = select(layers).provider === 'local' ? layers : withModel(layers, 'local');
  const [named, ...others] = names;
  if (others.length || (named && !/^local(\/|$)/.test(named))) {
    throw new UsageError('Only one embedded model can be pulled.', 'Try: tiller models pull local/smollm3-3b');
  }
  const { name, proxy } = resolveEndpoint(named ? withModel(layers, named) : usual);
  const { chooseModel, obtain } = await import('../model/local/store.ts');
  const host = {
    ...terminalHost(true, signal),
    // To ask for the download is to agree to it.
    async confirm(question: string): Promise<boolean> {
      say(exactLine(`${question} Yes.`));
      return true;
    },
  };
  const { file } = await obtain(chooseModel(name || undefined, 'chat'), { host, proxy, signal, purpose: 'chat' });
  say(exactLine(`local/${file.name} is ready.`));
  return EXIT.done;
}

/** The models of the `named` providers, or of all that are set up. One that fails gets a notice. */
export async function availableModels(
  given: Layer[],
  named: string[],
  signal: AbortSignal,
): Promise<{ rows: Row[]; failed: boolean }> {
  const { provider, baseUrl } = select(given);
  // An address with no provider yet would go to each of them in turn, and get each one's key.
  const layers = baseUrl && !provider ? withModel(given, `${CUSTOM}/any`) : given;
  const known = [...providersOf(layers).keys()];
  const unknown = named.find((name) => !known.includes(name));
  if (unknown) throw new UsageError(`Unknown provider "${unknown}".`, `Use one of ${known.join(', ')}.`);

  let failed = false;
  const lists = (named.length ? named : reachable(layers)).map((name) =>
    rowsOf(layers, name, signal).catch((error) => {
      if (!(error instanceof TillerError)) throw error;
      notice(`${name}: ${error.message} ${error.hint ?? ''}`.trim());
      failed = true;
      return [];
    }),
  );
  const rows = (await Promise.all(lists)).flat();
  return { rows, failed };
}

export default async function models(invocation: Invocation): Promise<number> {
  const settings = await openSettings(invocation);
  if (invocation.words[0] === 'pull') return pull(settings.layers, invocation.words.slice(1), invocation.signal);
  const named = invocation.words.map((word) => word.toLowerCase());
  const { rows, failed } = await availableModels(settings.layers, named, invocation.signal);
  if (!invocation.flags.json) printTable(rows);
  else for (const { model, contextTokens = null, price = null } of rows) writeJson({ model, contextTokens, price });
  return failed ? EXIT.failed : EXIT.done;
}

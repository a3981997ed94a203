import type { Endpoint, Price, Protocol } from '../system/endpoint.ts';
import { UsageError } from '../system/errors.ts';
import { holdsCredentials, isHttpAddress } from './address.ts';
import { findVariable, type Layer, layerOf } from './layers.ts';
import { CUSTOM, findProvider, PROVIDERS, type Provider, TILLER_KEY } from './providers.ts';
import type { Global } from './schema.ts';

const VERSIONS: Partial<Record<Protocol, string>> = { anthropic: '/v1', gemini: '/v1beta' };

/** What the layers select, so far. An address and a key variable stay with the provider they were set for. */
export interface ModelSelection {
  provider?: string;
  /** The provider was named, rather than inferred from a model's name. */
  named?: boolean;
  name?: string;
  baseUrl?: string;
  keyVariable?: string;
}

/** The built-in providers, and over them those that the settings define. */
export function providersOf(layers: Layer[]): Map<string, Provider> {
  const providers = new Map(Object.entries(PROVIDERS));
  for (const [written, own] of layers.flatMap((layer) => Object.entries(layer.providers ?? {}))) {
    const name = written.toLowerCase();
    const base = name === 'local' ? undefined : findProvider(name);
    providers.set(name, {
      ...base,
      own,
      protocol: own.protocol ?? base?.protocol,
      baseUrlVariable: undefined,
      keyVariables: own.api_key_env ? [own.api_key_env] : (base?.keyVariables ?? []),
      model: own.model ?? base?.model,
    });
  }
  return providers;
}

/** Servers have slashes in their own model names, such as `Qwen/Qwen3-8B`: a prefix is not always a provider. */
function splitModel(
  model: string,
  global: Global,
  providers: Map<string, Provider>,
  atAddress: boolean,
): { provider?: string; name: string } {
  const [first = '', ...rest] = model.split('/');
  const provider = first.toLowerCase();
  const outranked = global.provider && global.provider.toLowerCase() !== provider;
  const row = providers.get(provider);
  const publisher = atAddress && first !== provider && !row?.own;
  return row && !outranked && !publisher ? { provider, name: rest.join('/') } : { name: model };
}

/** A name with a tag, such as `deepseek-r1:7b`, is a download that only shares its maker's family name. */
function familyOf(name: string): string | undefined {
  if (name.includes(':')) return undefined;
  return Object.keys(PROVIDERS).find((provider) => PROVIDERS[provider]?.family?.test(name));
}

/** The provider of a model that is named without one: a custom server if there is an address, else by its family. */
function inferProvider(name: string, global: Global, before: ModelSelection): string | undefined {
  if (global.base_url) return CUSTOM;
  return before.baseUrl ? (before.provider ?? CUSTOM) : (familyOf(name) ?? before.provider);
}

function applyLayer(before: ModelSelection, global: Global, providers: Map<string, Provider>): ModelSelection {
  const atAddress = Boolean(global.base_url ?? before.baseUrl);
  const model = global.model === undefined ? undefined : splitModel(global.model, global, providers, atAddress);
  const explicit = model?.provider ?? global.provider?.toLowerCase();
  const name = model?.name ?? before.name;
  const infers = name !== undefined && (model !== undefined || !before.named);
  const provider = explicit ?? (infers ? inferProvider(name, global, before) : before.provider);
  const kept = before.provider === undefined || before.provider === provider ? before : {};
  return {
    provider,
    named: explicit !== undefined || (before.named && provider === before.provider),
    name,
    baseUrl: global.base_url ?? kept.baseUrl,
    keyVariable: global.api_key_env ?? kept.keyVariable,
  };
}

export function select(layers: Layer[]): ModelSelection {
  const providers = providersOf(layers);
  return layers.reduce<ModelSelection>((selection, { global }) => applyLayer(selection, global, providers), {});
}

/** The layers, with a model that is chosen after them all. */
export const withModel = (layers: Layer[], model: string): Layer[] => [
  ...layers,
  { origin: 'flags', global: { model } },
];

function firstWithKey(layers: Layer[]): string {
  const usable = ([, { keyVariables, model }]: [string, Provider]): boolean =>
    model !== undefined && keyVariables.some((variable) => findVariable(layers, variable));
  return [...providersOf(layers)].find(usable)?.[0] ?? 'local';
}

/**
 * TILLER_API_KEY is for the provider that the user's standing settings select; failing that, their flags. A model
 * that is chosen later, in a further layer of flags, gets it only at an address that the user has set.
 */
function ownsTillerKey(layers: Layer[], provider: string): boolean {
  const source = findVariable(layers, TILLER_KEY)?.layer;
  const entitled = layers.filter((layer) => !layer.untrusted || source?.untrusted);
  const standing = entitled.filter((layer) => layer.origin !== 'flags');
  const flags = entitled.filter((layer) => layer.origin === 'flags');
  for (let count = 0; count <= flags.length; count++) {
    const selection = select([...standing, ...flags.slice(0, count)]);
    if (selection.provider) return selection.provider === provider && (count < 2 || selection.baseUrl !== undefined);
  }
  return false;
}

function findKey(
  layers: Layer[],
  provider: string,
  row: Provider,
  chosen?: string,
): Pick<Endpoint, 'key' | 'keyVariable'> {
  const usual = ownsTillerKey(layers, provider) ? [TILLER_KEY, ...row.keyVariables] : row.keyVariables;
  const found = (chosen ? [chosen] : usual).find((variable) => findVariable(layers, variable));
  const key = found && findVariable(layers, found)?.value;
  if (key && !/^[!-~]+$/.test(key)) {
    throw new UsageError(`${found} holds a space or a character that no key has.`, 'Copy the key again.');
  }
  return { key, keyVariable: found ?? chosen ?? row.keyVariables[0] ?? TILLER_KEY };
}

/** The address in the provider's own variable. OLLAMA_HOST is commonly written with no scheme, or no port. */
function addressInVariable(layers: Layer[], row: Provider): string | undefined {
  const value = findVariable(layers, row.baseUrlVariable ?? '')?.value;
  if (value === undefined) return undefined;
  const bare = row.protocol === 'ollama' && !value.includes('://');
  const address = bare
    ? `http://${value.replace(/^(0\.0\.0\.0)?(?=:|$)/, '127.0.0.1')}${/:\d+/.test(value) ? '' : ':11434'}`
    : value;
  if (isHttpAddress(address) && !holdsCredentials(address)) return address;
  throw new UsageError(`${row.baseUrlVariable} must be an http:// or https:// address, with no key or password in it.`);
}

/** People give an address with or without its version, as each vendor's own clients differ on that. */
function completeAddress(address: string, row: Provider): string {
  const [, root = '', query = ''] = /^(.*?)\/*(\?.*)?$/.exec(address) ?? [];
  if (row.protocol === 'ollama') return root.replace(/\/(v1|api)$/, '') + query;
  const version = row.protocol && VERSIONS[row.protocol];
  if (version) return root + (/\/v\d\w*$/.test(root) ? '' : version) + query;
  return root + (/^\w+:\/\/[^/]+$/.test(root) ? (row.path ?? '') : '') + query;
}

/** A price or a window that is set beside a model does not apply if a stronger layer chooses another model. */
function settingFor<Name extends 'price' | 'context_tokens'>(
  layers: Layer[],
  name: Name,
  same: (then: ModelSelection) => boolean,
): Global[Name] {
  const layer = layerOf(layers, name);
  if (!layer?.global.model) return layer?.global[name];
  return same(select(layers.slice(0, layers.indexOf(layer) + 1))) ? layer.global[name] : undefined;
}

function toPrice(price: Global['price']): Price | undefined {
  return (
    price && { input: price.input, output: price.output, cacheRead: price.cache_read, cacheWrite: price.cache_write }
  );
}

/** The selected provider. With nothing selected, it is the first that has a key, or else the embedded model. */
function providerFor({ provider: selected, name, baseUrl }: ModelSelection, layers: Layer[]): [string, Provider] {
  if (!selected && name) {
    throw new UsageError(
      `Can't tell which provider serves the model "${name}".`,
      'Write it as provider/name, such as ollama/qwen3 (`tiller models` lists them), or set TILLER_BASE_URL.',
    );
  }
  if (!selected && baseUrl)
    throw new UsageError('A base URL is set, but no model.', "Set TILLER_MODEL to the model's name on that server.");
  const providers = providersOf(layers);
  const provider = selected ?? firstWithKey(layers);
  const row = providers.get(provider);
  if (!row) throw new UsageError(`Unknown provider "${provider}".`, `Use one of ${[...providers.keys()].join(', ')}.`);
  return [provider, row];
}

export function resolveEndpoint(layers: Layer[]): Endpoint {
  const selection = select(layers);
  const [provider, row] = providerFor(selection, layers);
  const name = selection.name || row.model;
  if (name === undefined) throw new UsageError(`No model is named for ${provider}.`, `Write it as ${provider}/NAME.`);

  const chosenUrl = selection.baseUrl ?? row.own?.base_url ?? addressInVariable(layers, row);
  const baseUrl = chosenUrl ?? row.baseUrl;
  if (baseUrl === undefined) {
    throw new UsageError(`No address is set for ${provider}.`, `Set ${row.baseUrlVariable ?? 'TILLER_BASE_URL'}.`);
  }
  const chosenVariable = selection.keyVariable ?? row.own?.api_key_env;
  const { key, keyVariable } = findKey(layers, provider, row, chosenVariable);
  if (!key && row.protocol !== 'local' && (chosenVariable || (row.keyVariables.length && !chosenUrl))) {
    throw new UsageError(
      `No key for ${provider}/${name}.`,
      `Set ${keyVariable} in the environment or in .env, or use the embedded model with \`-m local\`.`,
    );
  }
  const sameProvider = (then: ModelSelection): boolean => then.provider === selection.provider;
  const sameModel = (then: ModelSelection): boolean => sameProvider(then) && then.name === selection.name;
  return {
    provider,
    protocol: row.protocol ?? 'chat',
    dialect: row.dialect ?? {},
    name,
    baseUrl: completeAddress(baseUrl, row),
    key,
    keyVariable,
    proxy: layerOf(layers, 'proxy')?.global.proxy,
    contextTokens: settingFor(layers, 'context_tokens', sameProvider) ?? row.own?.context_tokens,
    idleSeconds: layerOf(layers, 'idle_timeout')?.global.idle_timeout,
    thinking: layerOf(layers, 'thinking')?.global.thinking,
    price: toPrice(settingFor(layers, 'price', sameModel) ?? row.own?.price),
  };
}

import type { Endpoint } from '../system/endpoint.ts';
import { UsageError } from '../system/errors.ts';
import { findVariable, type Layer, layerOf } from './layers.ts';
import { CUSTOM, findProvider, PROVIDERS, type Provider, TILLER_KEY } from './providers.ts';

/** What the layers select, so far. An address and a key variable stay with the provider they were set for. */
export interface Selection {
  provider?: string;
  name?: string;
  baseUrl?: string;
  keyVariable?: string;
}

function splitModel(model: string): { provider?: string; name: string } {
  const [first = '', ...rest] = model.split('/');
  return findProvider(first.toLowerCase()) ? { provider: first.toLowerCase(), name: rest.join('/') } : { name: model };
}

function familyOf(name: string): string | undefined {
  return Object.keys(PROVIDERS).find((provider) => PROVIDERS[provider]?.family?.test(name));
}

export function select(layers: Layer[]): Selection {
  let selection: Selection = {};
  // Whether the provider was named, rather than inferred from a model's name.
  let named = false;
  for (const { global } of layers) {
    const model = global.model === undefined ? undefined : splitModel(global.model);
    const explicit = model?.provider ?? global.provider?.toLowerCase();
    const name = model?.name ?? selection.name;
    const bare: boolean = model ? !model.provider : !named;
    let provider = explicit ?? selection.provider;
    if (!explicit && bare && name !== undefined) {
      if (global.base_url) provider = CUSTOM;
      else if (selection.baseUrl) provider ??= CUSTOM;
      else provider = familyOf(name) ?? provider;
    }
    if (provider !== selection.provider) named = false;
    named ||= explicit !== undefined;
    const kept = selection.provider === undefined || selection.provider === provider ? selection : {};
    selection = {
      provider,
      name,
      baseUrl: global.base_url ?? kept.baseUrl,
      keyVariable: global.api_key_env ?? kept.keyVariable,
    };
  }
  return selection;
}

function firstWithKey(layers: Layer[]): string {
  const usable = ([, { keyVariables, model }]: [string, Provider]): boolean =>
    model !== undefined && keyVariables.some((variable) => findVariable(layers, variable));
  return Object.entries(PROVIDERS).find(usable)?.[0] ?? 'local';
}

/** TILLER_API_KEY is for the provider that the user's standing settings select; failing that, their flags. */
function ownsTillerKey(layers: Layer[], provider: string): boolean {
  const source = findVariable(layers, TILLER_KEY)?.layer;
  const entitled = layers.filter((layer) => !layer.untrusted || source?.untrusted);
  const standing = select(entitled.filter((layer) => layer.origin !== 'flags'));
  return (standing.provider ?? select(entitled).provider) === provider;
}

function keyVariableFor(layers: Layer[], provider: string, chosen: string | undefined): string {
  if (chosen) return chosen;
  const usual = findProvider(provider)?.keyVariables ?? [];
  const candidates = ownsTillerKey(layers, provider) ? [TILLER_KEY, ...usual] : usual;
  return candidates.find((variable) => findVariable(layers, variable)) ?? usual[0] ?? TILLER_KEY;
}

export function resolveEndpoint(layers: Layer[]): Endpoint {
  const selection = select(layers);
  if (!selection.provider && (selection.name || selection.baseUrl)) {
    throw selection.name
      ? new UsageError(
          `Can't tell which provider serves the model "${selection.name}".`,
          `Write it as provider/name (${Object.keys(PROVIDERS).join(', ')}), or set TILLER_BASE_URL.`,
        )
      : new UsageError('A base URL is set, but no model.', "Set TILLER_MODEL to the model's name on that server.");
  }
  const provider = selection.provider ?? firstWithKey(layers);
  const row: Provider | undefined = provider === CUSTOM ? { keyVariables: [] } : findProvider(provider);
  if (!row) throw new UsageError(`Unknown provider "${provider}".`, `Use one of ${Object.keys(PROVIDERS).join(', ')}.`);
  const name = selection.name || row.model;
  if (name === undefined) throw new UsageError(`No model is named for ${provider}.`, `Write it as ${provider}/NAME.`);

  const chosenUrl = selection.baseUrl ?? findVariable(layers, row.baseUrlVariable ?? '')?.value;
  const baseUrl = chosenUrl ?? row.baseUrl;
  if (baseUrl === undefined) throw new UsageError(`No address is set for ${provider}.`, 'Set TILLER_BASE_URL.');

  const keyVariable = keyVariableFor(layers, provider, selection.keyVariable);
  const entitled = keyVariable !== TILLER_KEY || selection.keyVariable || ownsTillerKey(layers, provider);
  const key = entitled ? findVariable(layers, keyVariable)?.value : undefined;
  if (!key && row.protocol !== 'local' && (selection.keyVariable || (row.keyVariables.length && !chosenUrl))) {
    throw new UsageError(
      `No key for ${provider}/${name}.`,
      `Set ${keyVariable} in the environment or in .env, or use the embedded model with \`-m local\`.`,
    );
  }
  if (key && !/^[!-~]+$/.test(key)) {
    throw new UsageError(`${keyVariable} holds a space or a character that no key has.`, 'Copy the key again.');
  }
  return {
    provider,
    protocol: row.protocol ?? 'chat',
    dialect: row.dialect ?? {},
    name,
    baseUrl: baseUrl.replace(/\/+$/, ''),
    key,
    keyVariable,
    proxy: layerOf(layers, 'proxy')?.global.proxy,
    contextTokens: layerOf(layers, 'context_tokens')?.global.context_tokens,
    idleSeconds: layerOf(layers, 'idle_timeout')?.global.idle_timeout,
  };
}

import { resolveEndpoint, select } from '../../config/endpoint.ts';
import { findVariable, type Layer, layerOf } from '../../config/layers.ts';
import { TILLER_KEY } from '../../config/providers.ts';
import type { Settings } from '../../config/settings.ts';
import type { Endpoint } from '../../system/endpoint.ts';
import { NotRunError } from '../../system/errors.ts';
import type { PipelineRole } from '../format/plan.ts';

const ADDRESS = /^(base_url|providers\..*|\w+_(BASE_URL|HOST))$/;

/** Stops the run if a role's address or model is untrusted. Ignoring the setting would send its prompts elsewhere. */
function requireTrust({ claims, trusted, layers }: Settings, role: PipelineRole): void {
  if (trusted) return;
  const overridden = ['environment', 'flags'].includes(layerOf(layers, 'base_url')?.origin ?? '');
  const lacking = claims.filter(
    ({ name }) => name.startsWith(`roles.${role.name}.`) || (!overridden && ADDRESS.test(name)),
  );
  if (!lacking.length) return;
  const names = lacking.map(({ name }) => name).join(', ');
  throw new NotRunError(`Not run: ${names} must be trusted first.`, 'Run `tiller trust`, or pass --trust for one run.');
}

function withoutKeys(layer: Layer): Layer {
  const variables = layer.variables && { ...layer.variables, [TILLER_KEY]: undefined };
  return { ...layer, global: { ...layer.global, api_key_env: undefined }, variables };
}

function layersFor(settings: Settings, role: PipelineRole): Layer[] {
  const { layers, trusted, projectFile } = settings;
  if (layerOf(layers, 'model')?.origin === 'flags') return layers;
  requireTrust(settings, role);
  const { model, provider, base_url, api_key_env, price, thinking, context_tokens } = role;
  const own: Layer = { origin: projectFile, global: { model, provider, base_url, price, thinking, context_tokens } };
  const [shared, chosen] = [select(layers), select([...layers, own])];
  const atGateway = shared.baseUrl !== undefined && chosen.baseUrl === shared.baseUrl;
  // An untrusted role may name only its model's usual key, which is not meant for a gateway.
  if (trusted || !atGateway) own.global.api_key_env = api_key_env;
  const sameServer = atGateway || (chosen.baseUrl === undefined && chosen.provider === shared.provider);
  return [...(sameServer ? layers : layers.map(withoutKeys)), own];
}

/** The endpoint of a role: the layers of the settings, and over them its own. `-m` overrides them all. */
export function endpointFor(settings: Settings, role: PipelineRole): Endpoint {
  return resolveEndpoint(layersFor(settings, role));
}

/** The same, for a dry run, which sends nothing and so can do without a key. */
export function endpointWithoutKey(settings: Settings, role: PipelineRole): Endpoint {
  const layers = layersFor(settings, role);
  const missing = settings.keys.variables.filter((name) => !findVariable(layers, name));
  const variables = Object.fromEntries(missing.map((name) => [name, 'absent']));
  return resolveEndpoint([...layers, { origin: 'default', global: {}, variables }]);
}

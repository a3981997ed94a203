import { join } from 'node:path';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import { folderKey, stateFolder } from '../system/folders.ts';
import { select } from './endpoint.ts';
import { listHooks } from './hooks.ts';
import { type Layer, layerOf, type Routing, roleRoutings, type Variables, variableFor } from './layers.ts';
import { findProvider, PROVIDERS, TILLER_KEY } from './providers.ts';
import type { Global } from './schema.ts';

/** A setting in a folder's own files that counts only once the user trusts it. */
export interface Claim {
  origin: string;
  name: string;
  value: string;
}

export interface RestrictedLayer {
  claims: Claim[];
  /** The layer without them. */
  safe: Layer;
}

const VERSION = 1;
const NEED_TRUST = [
  'base_url',
  'proxy',
  'api_key_env',
  'sessions_dir',
  'fast_model',
  'embedding_model',
  'shell_history',
  'mode',
  // A price that is too low would let calls slip past a budget in dollars.
  'price',
  'undo_max_files',
  'undo_max_mb',
  'undo_store_mb',
  'undo_days',
] as const;

const shown = (value: unknown): string => (typeof value === 'object' ? JSON.stringify(value) : String(value));

/** Whether the layer's budget allows more than the user's own, which it would replace. */
function raisesBudget({ global: { budget } }: Layer, own: Layer[]): boolean {
  const set = layerOf(own, 'budget')?.global.budget;
  const higher = (unit: 'usd' | 'tokens'): boolean => (budget?.[unit] ?? Infinity) > (set?.[unit] ?? Infinity);
  return budget !== undefined && (higher('usd') || higher('tokens'));
}

/** Whether the layer's model is a file or a download, or takes the conversation away from the user's provider. */
function movesModel(layer: Layer, own: Layer[]): boolean {
  if (/^local\/./i.test(layer.global.model ?? '')) return true;
  const { model, provider } = layer.global;
  const after = select([...own, { origin: layer.origin, global: { model, provider } }]);
  if (after.provider === 'local' && after.name && after.name !== select(own).name) return true;
  const before = select(own).provider;
  return before !== undefined && after.provider !== before;
}

/** Those of a role's settings that need trust. The usual key variable of its provider does not. */
function roleClaims(layer: Layer, own: Layer[], role: string, routing: Routing): Claim[] {
  const chosen = select([...own, layer, { origin: layer.origin, global: routing }]);
  const named = select([layer, { origin: layer.origin, global: routing }].slice(routing.model ? 1 : 0));
  const usual = findProvider(named.provider ?? '')?.keyVariables.includes(routing.api_key_env ?? '');
  const isFile = chosen.provider === 'local' && (routing.model ?? routing.provider) && chosen.name;
  const guarded = {
    base_url: routing.base_url,
    api_key_env: usual && !routing.base_url ? undefined : routing.api_key_env,
    model: isFile ? chosen.name : undefined,
    price: Object(layer.file?.settings.roles)[role]?.price,
  };
  return Object.entries(guarded).flatMap(([name, value]) =>
    value ? [{ origin: layer.origin, name: `roles.${role}.${name}`, value: shown(value) }] : [],
  );
}

/** What needs trust in a file's `providers`, `roles`, `rules`, `hooks` and `sandbox`. */
function sectionClaims(layer: Layer, own: Layer[]): Claim[] {
  const { origin, providers = {}, rules, sandbox } = layer;
  return [
    ...Object.entries(providers).map(([name, row]) => ({ origin, name: `providers.${name}`, value: shown(row) })),
    ...roleRoutings(layer).flatMap(([role, routing]) => roleClaims(layer, own, role, routing)),
    ...(rules?.allow ?? []).map((value) => ({ origin, name: 'rules.allow', value })),
    ...listHooks(layer.hooks).map(({ event, ...hook }) => ({ origin, name: `hooks.${event}`, value: shown(hook) })),
    ...Object.entries(sandbox ?? {}).flatMap(([list, values]) =>
      values.map((value) => ({ origin, name: `sandbox.${list}`, value: String(value) })),
    ),
  ];
}

/** Removes each variable that points a provider elsewhere, such as OPENAI_BASE_URL, with that provider's keys. */
function takeAddressVariables(origin: string, variables: Variables): Claim[] {
  return Object.values(PROVIDERS).flatMap(({ baseUrlVariable: name, keyVariables }) => {
    const value = name && variables[name];
    if (!name || !value) return [];
    for (const each of [name, ...keyVariables]) delete variables[each];
    return { origin, name, value };
  });
}

/** Splits one of a folder's layers into what needs trust, and the layer without it. `own` are the layers below. */
export function restrictLayer(layer: Layer, own: Layer[]): RestrictedLayer {
  const global: Global = { ...layer.global };
  const variables = layer.variables && { ...layer.variables };
  const claims: Claim[] = [];
  const take = (name: keyof Global): void => {
    const written = variables ? variableFor(name) : name;
    if (global[name] !== undefined) claims.push({ origin: layer.origin, name: written, value: shown(global[name]) });
    delete global[name];
  };

  const usualKeys = findProvider(select([layer]).provider ?? '')?.keyVariables;
  if (!global.base_url && usualKeys?.[0] === global.api_key_env) delete global.api_key_env;
  // A model and a key that were meant for an ignored address must not go to another one.
  if (global.base_url || layer.providers || movesModel(layer, own)) {
    take('model');
    take('provider');
  }
  if (variables && (global.base_url || claims.length)) delete variables[TILLER_KEY];
  NEED_TRUST.forEach(take);
  if (raisesBudget(layer, own)) take('budget');
  if (variables) claims.push(...takeAddressVariables(layer.origin, variables));
  claims.push(...sectionClaims(layer, own));
  return {
    claims,
    safe: {
      ...layer,
      global,
      variables,
      providers: undefined,
      sandbox: undefined,
      hooks: undefined,
      rules: { ...layer.rules, allow: [] },
      untrusted: true,
    },
  };
}

export type TrustDecision = 'trusted' | 'refused';

interface TrustRecord {
  version: number;
  folder: string;
  /** By the hash of each claim, since a proxy's address may hold a password. */
  verdicts: Record<string, TrustDecision>;
}

const recordPath = (folder: string): string => join(stateFolder(), 'trust', `${folderKey(folder)}.json`);

function fingerprint({ origin, name, value }: Claim): string {
  const hash = process.getBuiltinModule('node:crypto').createHash('sha256');
  return hash.update(JSON.stringify([origin, name, value])).digest('hex');
}

function readVerdicts(folder: string): TrustRecord['verdicts'] {
  const record: Partial<TrustRecord> = JSON.parse(readIfPresent(recordPath(folder)) ?? '{}');
  return (record.version === VERSION && record.verdicts) || {};
}

/** What the user said of these very claims, or undefined if they have not seen them all. */
export function recallTrust(folder: string, claims: Claim[]): TrustDecision | undefined {
  const known = readVerdicts(folder);
  const verdicts = claims.map((claim) => known[fingerprint(claim)]);
  if (verdicts.includes(undefined)) return undefined;
  return verdicts.includes('refused') ? 'refused' : 'trusted';
}

/** Records the verdict on the folder's claims. It replaces earlier ones, unless `add` is set. */
export function rememberTrust(folder: string, claims: Claim[], verdict: TrustDecision, add = false): void {
  const given = Object.fromEntries(claims.map((claim) => [fingerprint(claim), verdict]));
  const record: TrustRecord = { version: VERSION, folder, verdicts: { ...(add && readVerdicts(folder)), ...given } };
  writeAtomic(recordPath(folder), `${JSON.stringify(record)}\n`);
}

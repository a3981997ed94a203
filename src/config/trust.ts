import { join } from 'node:path';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import { folderKey, stateFolder } from '../system/folders.ts';
import { select } from './endpoint.ts';
import { type Layer, layerOf, type Routing, roleRoutings, variableFor } from './layers.ts';
import { findProvider, PROVIDERS, TILLER_KEY } from './providers.ts';
import type { Global } from './schema.ts';

/** A setting in a folder's own files that counts only once the user trusts it. */
export interface Claim {
  origin: string;
  name: string;
  value: string;
}

export interface Guarded {
  claims: Claim[];
  /** The layer without them. */
  safe: Layer;
}

const VERSION = 1;
const GUARDED = [
  'base_url',
  'proxy',
  'api_key_env',
  'sessions_dir',
  'fast_model',
  'embedding_model',
  'shell_history',
  // A low one would let calls slip past a budget in dollars.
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

/** Splits one of a folder's layers into what needs trust, and the layer without it. `own` are the layers below. */
export function guard(layer: Layer, own: Layer[]): Guarded {
  const global: Global = { ...layer.global };
  const variables = layer.variables && { ...layer.variables };
  const claims: Claim[] = [];
  const claim = (name: string, value: unknown): void => {
    if (value !== undefined) claims.push({ origin: layer.origin, name, value: shown(value) });
  };
  const take = (name: keyof Global): void => {
    claim(variables ? variableFor(name) : name, global[name]);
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
  GUARDED.forEach(take);
  if (raisesBudget(layer, own)) take('budget');
  for (const { baseUrlVariable, keyVariables } of Object.values(PROVIDERS)) {
    if (!baseUrlVariable || !variables?.[baseUrlVariable]) continue;
    claim(baseUrlVariable, variables[baseUrlVariable]);
    for (const name of [baseUrlVariable, ...keyVariables]) delete variables[name];
  }
  for (const [name, row] of Object.entries(layer.providers ?? {})) claim(`providers.${name}`, JSON.stringify(row));
  for (const [role, routing] of roleRoutings(layer)) claims.push(...roleClaims(layer, own, role, routing));
  for (const rule of layer.rules?.allow ?? []) claim('rules.allow', rule);
  return {
    claims,
    safe: { ...layer, global, variables, providers: undefined, rules: { ...layer.rules, allow: [] }, untrusted: true },
  };
}

export type Verdict = 'trusted' | 'refused';

interface TrustRecord {
  version: number;
  folder: string;
  /** By the hash of each claim, since a proxy's address may hold a password. */
  verdicts: Record<string, Verdict>;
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
export function recallTrust(folder: string, claims: Claim[]): Verdict | undefined {
  const known = readVerdicts(folder);
  const verdicts = claims.map((claim) => known[fingerprint(claim)]);
  if (verdicts.includes(undefined)) return undefined;
  return verdicts.includes('refused') ? 'refused' : 'trusted';
}

/** Records the verdict on the folder's claims. It replaces earlier ones, unless `add` is set. */
export function rememberTrust(folder: string, claims: Claim[], verdict: Verdict, add = false): void {
  const given = Object.fromEntries(claims.map((claim) => [fingerprint(claim), verdict]));
  const record: TrustRecord = { version: VERSION, folder, verdicts: { ...(add && readVerdicts(folder)), ...given } };
  writeAtomic(recordPath(folder), `${JSON.stringify(record)}\n`);
}

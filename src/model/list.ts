import { closest } from 'fastest-levenshtein';
import type { Endpoint, Protocol } from '../system/endpoint.ts';
import { callForJson } from './request.ts';
import { ModelError } from './types.ts';

export interface Listed {
  name: string;
  contextTokens?: number;
}

type Entry = Partial<Record<(typeof WINDOW_FIELDS)[number], number>> & {
  id?: string;
  name?: string;
  meta?: { n_ctx?: number };
};

const PATHS: Partial<Record<Protocol, string>> = {
  anthropic: '/models?limit=1000',
  gemini: '/models?pageSize=1000',
  ollama: '/api/tags',
};
const WINDOW_FIELDS = [
  'max_model_len',
  'context_length',
  'context_window',
  'max_context_length',
  'max_input_tokens',
  'inputTokenLimit',
] as const;
const IDLE_SECONDS = 10;

/** The models that the endpoint's server says it has. */
export async function listModels(endpoint: Endpoint, signal: AbortSignal): Promise<Listed[]> {
  const path = PATHS[endpoint.protocol] ?? '/models';
  const impatient = { ...endpoint, idleSeconds: Math.min(IDLE_SECONDS, endpoint.idleSeconds ?? IDLE_SECONDS) };
  const reply = await callForJson<{ data?: Entry[]; models?: Entry[] }>(impatient, path, undefined, signal);
  const entries = reply.data ?? reply.models ?? reply;
  return (Array.isArray(entries) ? (entries as Entry[]) : []).flatMap((entry) => {
    const name = entry.id ?? entry.name?.replace(/^models\//, '');
    const contextTokens = entry.meta?.n_ctx ?? WINDOW_FIELDS.map((field) => entry[field]).find(Boolean);
    return typeof name === 'string' ? [{ name, contextTokens }] : [];
  });
}

/** Like `listModels`, but empty if the server has no list. */
async function listIfServed(endpoint: Endpoint, signal: AbortSignal): Promise<Listed[]> {
  try {
    return await listModels(endpoint, signal);
  } catch (error) {
    if (error instanceof ModelError) return [];
    throw error;
  }
}

/** The context window that the server reports. A server with one model serves it under any name. */
export async function servedWindow(endpoint: Endpoint, signal: AbortSignal): Promise<number | undefined> {
  const models = await listIfServed(endpoint, signal);
  return models.find(({ name }) => name === endpoint.name || models.length === 1)?.contextTokens;
}

/** The server's refusal of a model's name, with the nearest name that it does have. */
export async function withNearestName(
  endpoint: Endpoint,
  refusal: ModelError,
  signal: AbortSignal,
): Promise<ModelError> {
  const names = (await listIfServed(endpoint, signal)).map(({ name }) => name);
  if (names.includes(endpoint.name)) return refusal;
  const hints = [
    names.length &&
      `The nearest name is ${endpoint.provider}/${closest(endpoint.name, names)}; \`tiller models\` lists them all.`,
    endpoint.protocol === 'ollama' && `To download it: ollama pull ${endpoint.name}`,
  ];
  return new ModelError('fatal', refusal.message, hints.filter(Boolean).join(' ') || refusal.hint);
}

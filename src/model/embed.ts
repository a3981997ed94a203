import type { Endpoint } from '../system/endpoint.ts';
import { UsageError } from '../system/errors.ts';
import { callForJson, modelId } from './request.ts';
import { retrying } from './retry.ts';
import { ModelError } from './types.ts';

/** Texts in one request. Alibaba's service takes no more than ten. */
const BATCH = { usual: 64, qwen: 10 };
const RETRIES = 3;

async function embedBatch(endpoint: Endpoint, input: string[], signal: AbortSignal): Promise<unknown[]> {
  const { protocol, name: model } = endpoint;
  if (protocol === 'ollama') {
    const body = { model, input, truncate: false };
    return (await callForJson<{ embeddings?: unknown[] }>(endpoint, '/api/embed', body, signal)).embeddings ?? [];
  }
  if (protocol === 'gemini') {
    const requests = input.map((text) => ({ model: `models/${model}`, content: { parts: [{ text }] } }));
    const path = `/models/${model}:batchEmbedContents`;
    const reply = await callForJson<{ embeddings?: { values: unknown }[] }>(endpoint, path, { requests }, signal);
    return reply.embeddings?.map(({ values }) => values) ?? [];
  }
  const body = { model, input, encoding_format: 'float' };
  const reply = await callForJson<{ data?: { index: number; embedding: unknown }[] }>(
    endpoint,
    '/embeddings',
    body,
    signal,
  );
  return reply.data?.toSorted((a, b) => a.index - b.index).map(({ embedding }) => embedding) ?? [];
}

/** One vector for each text, in order. */
export async function embed(endpoint: Endpoint, texts: string[], signal: AbortSignal): Promise<Float32Array[]> {
  if (endpoint.protocol === 'anthropic' || endpoint.protocol === 'local') {
    const hint = 'Set embedding_model to one such as openai/text-embedding-3-small or ollama/nomic-embed-text.';
    throw new UsageError(`The provider ${endpoint.provider} makes no embeddings.`, hint);
  }
  const size = BATCH[endpoint.provider === 'qwen' ? 'qwen' : 'usual'];
  const vectors: Float32Array[] = [];
  for (let start = 0; start < texts.length; start += size) {
    const batch = texts.slice(start, start + size);
    const given = await retrying(() => embedBatch(endpoint, batch, signal), RETRIES, signal);
    const whole = given.filter((vector): vector is number[] => Array.isArray(vector) && Number.isFinite(vector[0]));
    if (given.length !== batch.length || whole.length !== batch.length) {
      throw new ModelError('fatal', `${modelId(endpoint)} gave ${whole.length} vectors for ${batch.length} texts.`);
    }
    vectors.push(...whole.map((vector) => Float32Array.from(vector)));
  }
  return vectors;
}

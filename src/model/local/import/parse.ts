import { join } from 'node:path';
import * as z from 'zod/mini';
import { UsageError } from '../../../system/errors.ts';
import { readIfPresent } from '../../../system/files.ts';

export const size = z.int().check(z.positive());

export function refuse(source: string, reason: string): never {
  throw new UsageError(
    `Can't import ${source}: ${reason}.`,
    'Tiller imports Llama and SmolLM3 chat models and uncased BERT embedding models, in safetensors. For any other, name a GGUF file.',
  );
}

export function check<T>(shape: z.ZodMiniType<T>, value: unknown, source: string, file: string): T {
  if (value === undefined) refuse(source, `it has no ${file}`);
  const { data, error } = shape.safeParse(value);
  if (error) refuse(source, `${file} has no valid ${error.issues[0]?.path.join('.') || 'content'}`);
  return data;
}

export function requireArchitecture(config: unknown, wanted: string[], source: string): void {
  const { model_type } = check(z.object({ model_type: z.string() }), config, source, 'config.json');
  if (!wanted.includes(model_type)) refuse(source, `its architecture is ${model_type}, not ${wanted.join(' or ')}`);
}

export function parseJson(text: string, source: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    refuse(source, `${file} is damaged`);
  }
}

/** Undefined if there is no such file. */
export function readJson(folder: string, file: string, source: string): unknown {
  const text = readIfPresent(join(folder, file));
  return text === undefined ? undefined : parseJson(text, source, file);
}

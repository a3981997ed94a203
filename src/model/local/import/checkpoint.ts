// Turns a safetensors checkpoint into a GGUF file, a few rows at a time, so that memory stays flat.
import { open, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { requireSpace } from '../disk.ts';
import {
  architectureMetadata,
  type Config,
  type ExpectedTensor,
  expectedTensors,
  parseConfig,
  ropeFactors,
} from './architecture.ts';
import { elementCount, layOut, type Metadata, type TensorEntry } from './gguf.ts';
import { readJson, refuse } from './parse.ts';
import { BLOCK, type Encoding, F32, Q4_0, Q8_0 } from './quantize.ts';
import { listTensors, readWeights, type StoredTensor } from './safetensors.ts';
import { tokenizerMetadata } from './tokenizer.ts';

/** Four bits double the speed. Models smaller than this are fast enough in eight, and lose too much in four. */
const FOUR_BIT_WEIGHTS = 1e9;
const WEIGHTS_PER_STEP = 1 << 20;
/** Saved by some versions of `transformers`, though they follow from the rest. */
const REDUNDANT = /^lm_head\.weight$|\.rotary_emb\.inv_freq$/;

interface Conversion extends ExpectedTensor, TensorEntry {
  stored: StoredTensor;
}

/** Reads all but the weights, and refuses what can't be imported. `source` names the checkpoint in errors. */
export function describeCheckpoint(folder: string, source = folder): { config: Config; metadata: Metadata } {
  const config = parseConfig(readJson(folder, 'config.json', source), source);
  return {
    config,
    metadata: { ...architectureMetadata(config), ...tokenizerMetadata(folder, config.vocab_size, source) },
  };
}

function encodingOf({ shape: [, columns], role }: ExpectedTensor, modelWeights: number): Encoding {
  if (columns === undefined || columns % BLOCK !== 0) return F32;
  return role === 'vocabulary' || modelWeights < FOUR_BIT_WEIGHTS ? Q8_0 : Q4_0;
}

async function planConversions(folder: string, config: Config): Promise<Conversion[]> {
  const found = await listTensors(folder);
  const expected = expectedTensors(config);
  const modelWeights = expected.reduce((sum, { shape }) => sum + elementCount(shape), 0);
  const conversions = expected.map((tensor) => {
    const stored = found.get(tensor.source) ?? refuse(folder, `the tensor ${tensor.source} is missing`);
    if (stored.shape.join() !== tensor.shape.join()) {
      refuse(folder, `${tensor.source} has the shape [${stored.shape}], where config.json implies [${tensor.shape}]`);
    }
    found.delete(tensor.source);
    return { ...tensor, stored, encoding: encodingOf(tensor, modelWeights) };
  });
  // To leave a tensor out would give a model that runs, and is wrong.
  const extra = [...found.keys()].find((name) => !REDUNDANT.test(name));
  if (extra) refuse(folder, `it has a tensor that Llama lacks, ${extra}`);
  return conversions;
}

/** Reorders one attention head's rows from two halves into pairs. */
function interleave(head: Float32Array, columns: number): Float32Array {
  const paired = new Float32Array(head.length);
  const half = head.length / columns / 2;
  for (let row = 0; row < 2 * half; row++) {
    paired.set(
      head.subarray(row * columns, (row + 1) * columns),
      (2 * (row % half) + Math.floor(row / half)) * columns,
    );
  }
  return paired;
}

async function* convert({ stored, shape, role, encoding }: Conversion, headSize: number): AsyncGenerator<Uint8Array> {
  const total = elementCount(shape);
  const columns = shape.at(-1) ?? 1;
  const buffer = new Float32Array(Math.min(total, role === 'rotary' ? headSize * columns : WEIGHTS_PER_STEP));
  const input = await open(stored.path);
  try {
    for (let first = 0; first < total; first += buffer.length) {
      const weights = buffer.subarray(0, total - first);
      await readWeights(input, stored, first, weights);
      yield encoding.encode(role === 'rotary' ? interleave(weights, columns) : weights);
    }
  } finally {
    await input.close();
  }
}

export async function importCheckpoint(
  folder: string,
  target: string,
  signal: AbortSignal,
  onProgress: (done: number, total: number) => void,
): Promise<void> {
  const { config, metadata } = describeCheckpoint(folder);
  const tensors: (TensorEntry & { data: AsyncIterable<Uint8Array> | Uint8Array[] })[] = (
    await planConversions(folder, config)
  ).map((conversion) => ({ ...conversion, data: convert(conversion, config.head_dim) }));
  const factors = ropeFactors(config);
  if (factors)
    tensors.push({ name: 'rope_freqs.weight', shape: [factors.length], encoding: F32, data: [F32.encode(factors)] });
  const { header, starts, bytes } = layOut(metadata, tensors);

  const output = await open(target, 'w', 0o600);
  let written = 0;
  const write = async (data: Uint8Array): Promise<void> => {
    signal.throwIfAborted();
    await output.appendFile(data);
    written += data.length;
    onProgress(written, bytes);
  };
  try {
    requireSpace(dirname(target), bytes);
    await write(header);
    for (const [index, { data }] of tensors.entries()) {
      await write(new Uint8Array((starts[index] as number) - written));
      for await (const piece of data) await write(piece);
    }
    await write(new Uint8Array(bytes - written));
    await output.sync();
  } catch (error) {
    await rm(target, { force: true });
    throw error;
  } finally {
    await output.close();
  }
}

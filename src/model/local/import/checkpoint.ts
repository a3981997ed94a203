// Turns a safetensors checkpoint into a GGUF file, a few rows at a time, so that memory stays flat.
import { open, rm } from 'node:fs/promises';
import { elementCount, layOut, type Metadata, type TensorEntry } from './gguf.ts';
import { refuse } from './parse.ts';
import { F32 } from './quantize.ts';
import { isReadable, listTensors, readWeights, type StoredTensor } from './safetensors.ts';

export interface ExpectedTensor extends TensorEntry {
  /** Its name in the checkpoint. */
  source: string;
  /** Rows in each attention head, for Q and K: they rotate halves in `transformers`, and pairs in llama.cpp. */
  rotaryRows?: number;
}

/** All that an architecture says of the GGUF file to be made, before any weight is read. */
export interface Blueprint {
  metadata: Metadata;
  tensors: ExpectedTensor[];
  /** Tensors that follow from the settings, by name. */
  computed: Record<string, Float32Array>;
  /** Tensors that a checkpoint may hold, and that can be left out. */
  redundant: RegExp;
}

interface ImportOptions {
  signal: AbortSignal;
  /** Told the size of the file before any of it is written. It may throw. */
  onStart(bytes: number): void;
  onProgress(done: number, total: number): void;
}

const WEIGHTS_PER_STEP = 1 << 20;

interface Conversion extends ExpectedTensor {
  stored: StoredTensor;
}

async function planConversions(folder: string, { tensors, redundant }: Blueprint): Promise<Conversion[]> {
  const found = await listTensors(folder);
  const conversions = tensors.map((tensor) => {
    const stored = found.get(tensor.source) ?? refuse(folder, `the tensor ${tensor.source} is missing`);
    if (!isReadable(stored)) refuse(folder, `its weights are ${stored.type}, not F32, F16 or BF16`);
    if (stored.shape.join() !== tensor.shape.join()) {
      refuse(folder, `${tensor.source} has the shape [${stored.shape}], where config.json implies [${tensor.shape}]`);
    }
    found.delete(tensor.source);
    return { ...tensor, stored };
  });
  // To leave a tensor out would give a model that runs, and is wrong.
  const extra = [...found.keys()].find((name) => !redundant.test(name));
  if (extra) refuse(folder, `it has a tensor that its architecture lacks, ${extra}`);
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

async function* convert({ stored, shape, rotaryRows, encoding }: Conversion): AsyncGenerator<Uint8Array> {
  const total = elementCount(shape);
  const columns = shape.at(-1) ?? 1;
  const buffer = new Float32Array(Math.min(total, rotaryRows ? rotaryRows * columns : WEIGHTS_PER_STEP));
  const input = await open(stored.path);
  try {
    for (let first = 0; first < total; first += buffer.length) {
      const weights = buffer.subarray(0, total - first);
      await readWeights(input, stored, first, weights);
      yield encoding.encode(rotaryRows ? interleave(weights, columns) : weights);
    }
  } finally {
    await input.close();
  }
}

export async function importCheckpoint(
  folder: string,
  blueprint: Blueprint,
  target: string,
  { signal, onStart, onProgress }: ImportOptions,
): Promise<void> {
  const conversions = await planConversions(folder, blueprint);
  const tensors: (TensorEntry & { data: AsyncIterable<Uint8Array> | Uint8Array[] })[] = conversions.map(
    (conversion) => ({ ...conversion, data: convert(conversion) }),
  );
  for (const [name, weights] of Object.entries(blueprint.computed)) {
    tensors.push({ name, shape: [weights.length], encoding: F32, data: [F32.encode(weights)] });
  }
  const { header, starts, bytes } = layOut(blueprint.metadata, tensors);

  const output = await open(target, 'w', 0o600);
  let written = 0;
  const write = async (data: Uint8Array): Promise<void> => {
    signal.throwIfAborted();
    await output.appendFile(data);
    written += data.length;
    onProgress(written, bytes);
  };
  try {
    onStart(bytes);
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

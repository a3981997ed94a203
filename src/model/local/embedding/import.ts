// An embedding model is small, so its GGUF file is put together in memory.
import { type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { writeAtomic } from '../../../system/files.ts';
import { elementCount, layOut } from '../import/gguf.ts';
import { BLOCK, F32, Q8_0 } from '../import/quantize.ts';
import { readWeights } from '../import/safetensors.ts';
import { describeBert, refuse } from './bert.ts';

export const WEIGHTS_FILE = 'model.safetensors';
const MAX_HEADER_BYTES = 1_000_000;

const Entry = z.object({
  dtype: z.enum(['F32', 'F16', 'BF16']),
  shape: z.array(z.int().check(z.positive())),
  data_offsets: z.tuple([z.int(), z.int()]),
});

/** Entries are checked only as they are used: a BERT checkpoint also holds a table of integers, which is not needed. */
async function readHeader(
  input: FileHandle,
  source: string,
): Promise<{ entries: Record<string, unknown>; base: number }> {
  const { buffer } = await input.read(Buffer.alloc(MAX_HEADER_BYTES), 0, MAX_HEADER_BYTES, 0);
  const base = 8 + buffer.readUInt32LE();
  try {
    return { entries: JSON.parse(buffer.toString('utf8', 8, base)), base };
  } catch {
    refuse(source, `${WEIGHTS_FILE} is damaged, or is a Git LFS pointer`);
  }
}

export async function importBert(folder: string, source: string, target: string, signal: AbortSignal): Promise<void> {
  const { metadata, tensors: names } = describeBert(folder, source);
  const path = join(folder, WEIGHTS_FILE);
  const input = await open(path).catch(() => refuse(source, `it has no ${WEIGHTS_FILE}`));
  try {
    const { entries, base } = await readHeader(input, source);
    const tensors = names.map(([from, name]) => {
      const { dtype, shape, data_offsets } =
        Entry.safeParse(entries[from]).data ?? refuse(source, `the tensor ${from} is missing`);
      // llama.cpp adds the positions and the token types as they are.
      const packs = /^(blk|token_embd)\./.test(name) && (shape[1] ?? 1) % BLOCK === 0;
      return { name, shape, encoding: packs ? Q8_0 : F32, path, type: dtype, start: base + data_offsets[0] };
    });
    const { header, starts, bytes } = layOut(metadata, tensors);
    const output = Buffer.alloc(bytes);
    output.set(header);
    for (const [index, tensor] of tensors.entries()) {
      signal.throwIfAborted();
      const weights = new Float32Array(elementCount(tensor.shape));
      await readWeights(input, tensor, 0, weights);
      output.set(tensor.encoding.encode(weights), starts[index]);
    }
    writeAtomic(target, output);
  } finally {
    await input.close();
  }
}

import { type FileHandle, open } from 'node:fs/promises';
import { basename, join } from 'node:path';
import * as z from 'zod/mini';
import { errorCode } from '../../../system/errors.ts';
import { check, parseJson, readJson, refuse } from './parse.ts';
import { fromHalf } from './quantize.ts';

export interface StoredTensor {
  path: string;
  /** Where its data starts in the file. */
  start: number;
  type: string;
  shape: number[];
}

const WIDTHS: Record<string, number> = { F32: 4, F16: 2, BF16: 2 };
/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
const INDEX = 'model.safetensors.index.json';

const count = z.int().check(z.nonnegative());
const Entry = z.object({ dtype: z.string(), shape: z.array(count), data_offsets: z.tuple([count, count]) });

async function readHeader(folder: string, file: string): Promise<[string, StoredTensor][]> {
  const path = join(folder, file);
  const input = await open(path).catch((error) => {
    if (errorCode(error) === 'ENOENT') refuse(folder, `it has no ${file}`);
    throw error;
  });
  try {
    const { size } = await input.stat();
    const length = Number((await input.read(Buffer.alloc(8), 0, 8, 0)).buffer.readBigUInt64LE());
    if (length > Math.min(size - 8, MAX_HEADER_BYTES)) refuse(folder, `${file} is damaged, or is a Git LFS pointer`);
    const json = (await input.read(Buffer.alloc(length), 0, length, 8)).buffer.toString();
    const { __metadata__, ...entries } = check(z.looseObject({}), parseJson(json, folder, file), folder, file);
    return Object.entries(entries).map(([name, entry]) => {
      const { dtype, shape, data_offsets } = check(Entry, entry, folder, file);
      if (8 + length + data_offsets[1] > size) refuse(folder, `${file} is cut short`);
      return [name, { path, start: 8 + length + data_offsets[0], type: dtype, shape }];
    });
  } finally {
    await input.close();
  }
}

export async function listTensors(folder: string): Promise<Map<string, StoredTensor>> {
  const index = readJson(folder, INDEX, folder);
  const shards = index
    ? Object.values(check(z.object({ weight_map: z.record(z.string(), z.string()) }), index, folder, INDEX).weight_map)
    : ['model.safetensors'];
  const headers = await Promise.all([...new Set(shards)].map((file) => readHeader(folder, basename(file))));
  return new Map(headers.flat());
}

export const isReadable = ({ type }: StoredTensor): boolean => Object.hasOwn(WIDTHS, type);

let halves: Float32Array | undefined;

/** Fills `into` with the tensor's weights from number `first` on. */
export async function readWeights(
  input: FileHandle,
  tensor: StoredTensor,
  first: number,
  into: Float32Array,
): Promise<void> {
  const width = WIDTHS[tensor.type] as number;
  const bytes = into.length * width;
  const { bytesRead } = await input.read(into, 0, bytes, tensor.start + first * width);
  if (bytesRead < bytes) refuse(tensor.path, 'it is damaged, or changed while it was being read');
  if (tensor.type === 'F32') return;
  // Widened in place, from the end, so that no value is overwritten before it is read.
  const narrow = new Uint16Array(into.buffer, into.byteOffset, into.length);
  if (tensor.type === 'BF16') {
    const bits = new Uint32Array(into.buffer, into.byteOffset, into.length);
    for (let i = into.length - 1; i >= 0; i--) bits[i] = (narrow[i] as number) << 16;
  } else {
    halves ??= Float32Array.from({ length: 1 << 16 }, (_, bits) => fromHalf(bits));
    for (let i = into.length - 1; i >= 0; i--) into[i] = halves[narrow[i] as number] as number;
  }
}

import { type GGUFTypedMetadata, GGUFValueType, serializeGgufMetadata } from '@huggingface/gguf';
import { type Encoding, encodedBytes } from './quantize.ts';

interface Value {
  value: unknown;
  type: GGUFValueType;
  subType?: GGUFValueType;
}

export type Metadata = Record<string, Value>;

export const text = (value: string): Value => ({ value, type: GGUFValueType.STRING });
export const whole = (value: number): Value => ({ value, type: GGUFValueType.UINT32 });
export const real = (value: number): Value => ({ value, type: GGUFValueType.FLOAT32 });
export const flag = (value: boolean): Value => ({ value, type: GGUFValueType.BOOL });
export const list = (value: unknown[], of: 'STRING' | 'INT32' | 'FLOAT32'): Value => ({
  value,
  type: GGUFValueType.ARRAY,
  subType: GGUFValueType[of],
});

export interface TensorEntry {
  name: string;
  /** Outermost first, as in the checkpoint. */
  shape: number[];
  encoding: Encoding;
}

const ALIGNMENT = 32;

export const elementCount = (shape: number[]): number => shape.reduce((a, b) => a * b, 1);
const aligned = (bytes: number): number => Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
const u32 = (value: number): Uint8Array => new Uint8Array(Uint32Array.of(value).buffer);
const u64 = (value: number): Uint8Array => new Uint8Array(BigUint64Array.of(BigInt(value)).buffer);

/** A GGUF file's header, where each tensor's data starts, and the size of the whole. */
export function layOut(
  metadata: Metadata,
  tensors: TensorEntry[],
): { header: Buffer; starts: number[]; bytes: number } {
  const counts = { version: whole(3), tensor_count: { value: BigInt(tensors.length), type: GGUFValueType.UINT64 } };
  const pieces = [serializeGgufMetadata({ ...counts, ...metadata } as GGUFTypedMetadata, { alignment: 1 })];
  const offsets: number[] = [];
  let end = 0;
  for (const { name, shape, encoding } of tensors) {
    pieces.push(u64(name.length), Buffer.from(name), u32(shape.length), ...shape.toReversed().map(u64));
    pieces.push(u32(encoding.id), u64(end));
    offsets.push(end);
    end += aligned(encodedBytes(encoding, elementCount(shape)));
  }
  const header = Buffer.concat(pieces);
  const base = aligned(header.length);
  return { header, starts: offsets.map((offset) => base + offset), bytes: base + end };
}

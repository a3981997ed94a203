// ggml's number formats. Q8_0 and Q4_0 store each block of 32 weights as one 16-bit scale and small integers.
export interface Encoding {
  /** ggml's number for the type. */
  id: number;
  bytesPerWeight: number;
  encode(weights: Float32Array): Uint8Array;
}

const BLOCK = 32;

export const encodedBytes = (encoding: Encoding, weights: number): number => weights * encoding.bytesPerWeight;

const single = new Float32Array(1);
const singleBits = new Uint32Array(single.buffer);

/** The bits of the nearest IEEE half. Node 20 has no Float16Array. */
function toHalf(value: number): number {
  single[0] = Math.min(Math.abs(value), 65504);
  const sign = value < 0 ? 0x8000 : 0;
  if (single[0] < 2 ** -14) return sign | Math.round(single[0] * 2 ** 24);
  return sign | ((((singleBits[0] as number) + 0x1000) >>> 13) - ((127 - 15) << 10));
}

export function fromHalf(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  if (exponent === 31) return Number.NaN;
  return (bits & 0x8000 ? -1 : 1) * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}

/** The block's weight that is furthest from zero, with its sign. */
function peak(weights: Float32Array, start: number): number {
  let low = 0;
  let high = 0;
  for (let at = start; at < start + BLOCK; at++) {
    const weight = weights[at] as number;
    if (weight > high) high = weight;
    if (weight < low) low = weight;
  }
  return high > -low ? high : low;
}

export const F32: Encoding = {
  id: 0,
  bytesPerWeight: 4,
  encode: (weights) => new Uint8Array(weights.buffer, weights.byteOffset, weights.byteLength),
};

export const Q8_0: Encoding = {
  id: 8,
  bytesPerWeight: (2 + BLOCK) / BLOCK,
  encode(weights) {
    const output = Buffer.allocUnsafe(encodedBytes(Q8_0, weights.length));
    for (let start = 0, at = 0; start < weights.length; start += BLOCK) {
      const scale = Math.abs(peak(weights, start)) / 127;
      const inverse = scale === 0 ? 0 : 1 / scale;
      at = output.writeUInt16LE(toHalf(scale), at);
      for (let i = start; i < start + BLOCK; i++) output[at++] = Math.round((weights[i] as number) * inverse);
    }
    return output;
  },
};

export const Q4_0: Encoding = {
  id: 2,
  bytesPerWeight: (2 + BLOCK / 2) / BLOCK,
  encode(weights) {
    const output = Buffer.allocUnsafe(encodedBytes(Q4_0, weights.length));
    for (let start = 0, at = 0; start < weights.length; start += BLOCK) {
      const scale = peak(weights, start) / -8;
      const inverse = scale === 0 ? 0 : 1 / scale;
      at = output.writeUInt16LE(toHalf(scale), at);
      // A byte holds one weight from each half of the block.
      for (let i = start; i < start + BLOCK / 2; i++) {
        const low = Math.min(15, ((weights[i] as number) * inverse + 8.5) | 0);
        const high = Math.min(15, ((weights[i + BLOCK / 2] as number) * inverse + 8.5) | 0);
        output[at++] = low | (high << 4);
      }
    }
    return output;
  },
};

/** The wanted encoding for a matrix whose rows are whole blocks, and F32 for any other tensor. */
export const packed = ([, columns]: number[], wanted: Encoding): Encoding =>
  columns !== undefined && columns % BLOCK === 0 ? wanted : F32;

import { readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { gguf } from '@huggingface/gguf';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fromHalf, Q4_0 } from '../../src/model/local/import/quantize.ts';
import { scratch, writeFiles } from '../support/home.ts';
import { checkpoint, HEAD, HIDDEN, weightAt } from './checkpoint.ts';
import { makeStore } from './store.ts';

async function imported(files) {
  const folder = scratch();
  writeFiles(folder, files);
  const path = await makeStore().get(folder);
  const { metadata, tensorInfos, tensorDataOffset } = await gguf(path, { allowLocalFile: true });
  const data = (name) =>
    readFileSync(path).subarray(Number(tensorDataOffset + tensorInfos.find((info) => info.name === name).offset));
  return { metadata, names: tensorInfos.map(({ name }) => name), data };
}

function expectRow(data, row, sourceRow) {
  const block = data.subarray(row * 34);
  for (let column = 0; column < HIDDEN; column++) {
    expect(fromHalf(block.readUInt16LE()) * block.readInt8(2 + column)).toBeCloseTo(weightAt(sourceRow, column), 2);
  }
}

test.each([
  ['F32', false],
  ['F16', true],
  ['BF16', true],
])('keeps %s weights (sharded: %s), and pairs the rotary rows of each head', async (dtype, sharded) => {
  const { metadata, names, data } = await imported(checkpoint({ dtype, sharded }));
  expect(metadata).toMatchObject({
    'llama.attention.head_count_kv': 2,
    'tokenizer.ggml.pre': 'gpt-2',
    'tokenizer.ggml.tokens': ['<end>', 'a', 'b', 'ab', '[PAD4]', '[PAD5]'],
    'tokenizer.ggml.token_type': [3, 1, 1, 1, 5, 5],
    'tokenizer.ggml.eos_token_id': 0,
  });
  expect(names).not.toContain('output.weight');
  expect(data('output_norm.weight').readFloatLE(4 * 5)).toBe(weightAt(0, 5));
  for (const [row, source] of [0, 4, 1, 5, 2, 6, 3, 7].entries()) {
    expectRow(data('blk.0.attn_q.weight'), 3 * HEAD + row, 3 * HEAD + source);
    expectRow(data('blk.0.attn_k.weight'), HEAD + row, HEAD + source);
    expectRow(data('blk.0.attn_v.weight'), HEAD + row, HEAD + row);
  }
});

test('keeps an output table of its own, and Llama 3 rope scaling', async () => {
  const config = { tie_word_embeddings: false, rope_theta: 500_000, rope_scaling: { rope_type: 'llama3', factor: 8 } };
  const { metadata, data } = await imported(checkpoint({ config, tensors: { 'lm_head.weight': [6, HIDDEN] } }));
  expect(metadata['llama.rope.freq_base']).toBe(500_000);
  expectRow(data('output.weight'), 5, 5);
  expect([0, 12].map((at) => data('rope_freqs.weight').readFloatLE(at))).toEqual([1, 8]);
});

test('four-bit weights come back within one step', () => {
  const weight = fc.integer({ min: -4000, max: 4000 }).map((n) => n / 1000);
  fc.assert(
    fc.property(fc.array(weight, { minLength: 32, maxLength: 32 }), (weights) => {
      const block = Buffer.from(Q4_0.encode(Float32Array.from(weights)));
      const scale = fromHalf(block.readUInt16LE());
      return weights.every((value, i) => {
        const level = (block[2 + (i % 16)] >> (i < 16 ? 0 : 4)) & 15;
        return Math.abs((level - 8) * scale - value) <= Math.abs(scale) * 1.01;
      });
    }),
    { seed: 1 },
  );
});

test.each([
  ['every fourth', checkpoint({ config: { model_type: 'smollm3', no_rope_layer_interval: 3 } })],
  ['architecture is gpt2', checkpoint({ config: { model_type: 'gpt2' } })],
  ['RoPE scaling is yarn', checkpoint({ config: { rope_scaling: { type: 'yarn' } } })],
  ['tokenizer is WordPiece', checkpoint({ tokenizer: { model: { type: 'WordPiece' } } })],
  ['BPE after Whitespace', checkpoint({ tokenizer: { pre_tokenizer: { type: 'Whitespace' } } })],
  ['weights are I32', checkpoint({ dtype: 'I32' })],
  ['q_proj.bias', checkpoint({ tensors: { 'model.layers.0.self_attn.q_proj.bias': [HIDDEN] } })],
  ['lm_head.weight is missing', checkpoint({ config: { tie_word_embeddings: false } })],
  ['config.json implies', checkpoint({ config: { intermediate_size: 96 } })],
  ['cut short', { ...checkpoint(), 'model.safetensors': checkpoint()['model.safetensors'].subarray(0, -4) }],
  ['Git LFS pointer', { ...checkpoint(), 'model.safetensors': 'version https://git-lfs.github.com/spec/v1\n' }],
  ['no config.json', { 'notes.txt': '' }],
])('refuses, and says: %s', async (reason, files) => {
  await expect(imported(files)).rejects.toThrow(reason);
});

test('imports a folder once, and again when it has changed', async () => {
  const store = makeStore();
  const folder = scratch();
  writeFiles(folder, checkpoint());
  const first = await store.get(folder);
  expect((await store.find(folder)).prepare).toBeUndefined();
  writeFiles(folder, checkpoint({ dtype: 'BF16' }));
  const second = await store.get(folder);
  expect(second).not.toBe(first);
  expect(readdirSync(dirname(second))).toHaveLength(1);
  expect(readdirSync(folder)).toContain('model.safetensors');
});

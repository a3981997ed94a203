// A tiny Llama checkpoint with known weights, as the files that `transformers` would save.
export const HIDDEN = 32;
export const HEAD = 8;

const WRITERS = {
  F32: (values) => Buffer.from(Float32Array.from(values).buffer),
  BF16: (values) =>
    Buffer.from(Uint16Array.from(new Uint32Array(Float32Array.from(values).buffer), (bits) => bits >>> 16).buffer),
  F16: (values) => {
    const half = (bits) =>
      bits & 0x7fffffff ? ((bits >>> 16) & 0x8000) | (((bits & 0x7fffffff) >>> 13) - (112 << 10)) : 0;
    return Buffer.from(Uint16Array.from(new Uint32Array(Float32Array.from(values).buffer), half).buffer);
  },
};

/** Exact in every number format, and different for each row and column. */
export const weightAt = (row, column) => (((row * 37 + column * 11) % 127) - 63) / 64;

function safetensors(shapes, dtype) {
  const header = { __metadata__: { format: 'pt' } };
  const data = [];
  let at = 0;
  for (const [name, shape] of shapes) {
    const values = Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) =>
      weightAt(Math.floor(i / shape.at(-1)), i % shape.at(-1)),
    );
    data.push((WRITERS[dtype] ?? WRITERS.F32)(values));
    header[name] = { dtype, shape, data_offsets: [at, at + data.at(-1).length] };
    at += data.at(-1).length;
  }
  const json = Buffer.from(JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, ...data]);
}

export function checkpoint({ dtype = 'F32', sharded = false, config = {}, tokenizer = {}, tensors = {} } = {}) {
  const layer = Object.entries({
    input_layernorm: [HIDDEN],
    post_attention_layernorm: [HIDDEN],
    'self_attn.q_proj': [HIDDEN, HIDDEN],
    'self_attn.k_proj': [2 * HEAD, HIDDEN],
    'self_attn.v_proj': [2 * HEAD, HIDDEN],
    'self_attn.o_proj': [HIDDEN, HIDDEN],
    'mlp.gate_proj': [64, HIDDEN],
    'mlp.up_proj': [64, HIDDEN],
    'mlp.down_proj': [HIDDEN, 64],
  }).map(([name, shape]) => [`model.layers.0.${name}.weight`, shape]);
  const outer = Object.entries({ 'model.embed_tokens.weight': [6, HIDDEN], 'model.norm.weight': [HIDDEN], ...tensors });
  const shards = { 'model-00001-of-00002.safetensors': outer, 'model-00002-of-00002.safetensors': layer };
  const weight_map = Object.fromEntries(
    Object.entries(shards).flatMap(([file, held]) => held.map(([name]) => [name, file])),
  );
  const weights = sharded
    ? {
        ...Object.fromEntries(Object.entries(shards).map(([file, held]) => [file, safetensors(held, dtype)])),
        'model.safetensors.index.json': JSON.stringify({ weight_map }),
      }
    : { 'model.safetensors': safetensors([...outer, ...layer], dtype) };
  return {
    ...weights,
    'config.json': JSON.stringify({
      model_type: 'llama',
      vocab_size: 6,
      hidden_size: HIDDEN,
      intermediate_size: 64,
      num_hidden_layers: 1,
      num_attention_heads: 4,
      num_key_value_heads: 2,
      tie_word_embeddings: true,
      ...config,
    }),
    'tokenizer.json': JSON.stringify({
      added_tokens: [{ id: 0, content: '<end>', special: true }],
      pre_tokenizer: { type: 'ByteLevel', use_regex: true },
      model: { type: 'BPE', vocab: { a: 1, b: 2, ab: 3 }, merges: [['a', 'b']] },
      ...tokenizer,
    }),
    'tokenizer_config.json': JSON.stringify({ eos_token: '<end>', chat_template: '{{ messages[0].content }}' }),
  };
}

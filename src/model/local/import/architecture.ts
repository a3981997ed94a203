// The Llama architecture: its settings and tensors, under their names in `transformers` and in llama.cpp.
import * as z from 'zod/mini';
import { type Metadata, real, text, whole } from './gguf.ts';
import { check, refuse } from './parse.ts';

const size = z.int().check(z.positive());
const positive = z.number().check(z.positive());

const Rope = z.object({
  rope_type: z.optional(z.string()),
  type: z.optional(z.string()),
  rope_theta: z.optional(positive),
  factor: z._default(positive, 1),
  low_freq_factor: z._default(positive, 1),
  high_freq_factor: z._default(positive, 4),
  original_max_position_embeddings: z._default(size, 8192),
});

const Config = z.pipe(
  z.object({
    vocab_size: size.check(z.maximum(2_000_000)),
    hidden_size: size,
    intermediate_size: size,
    num_hidden_layers: size.check(z.maximum(512)),
    num_attention_heads: size,
    num_key_value_heads: z.nullish(size),
    head_dim: z.nullish(size),
    max_position_embeddings: z._default(size, 2048),
    rms_norm_eps: z._default(positive, 1e-6),
    hidden_act: z._default(z.string(), 'silu'),
    tie_word_embeddings: z._default(z.boolean(), false),
    rope_theta: z._default(positive, 10_000),
    rope_scaling: z.nullish(Rope),
    rope_parameters: z.nullish(Rope),
  }),
  z.transform((config) => {
    const rope = config.rope_parameters ?? config.rope_scaling ?? Rope.parse({});
    return {
      ...config,
      num_key_value_heads: config.num_key_value_heads ?? config.num_attention_heads,
      head_dim: config.head_dim ?? config.hidden_size / config.num_attention_heads,
      rope: { ...rope, type: rope.rope_type ?? rope.type ?? 'default', theta: rope.rope_theta ?? config.rope_theta },
    };
  }),
);

export type Config = z.infer<typeof Config>;

export function parseConfig(json: unknown, source: string): Config {
  const { model_type } = check(z.object({ model_type: z.string() }), json, source, 'config.json');
  if (model_type !== 'llama') refuse(source, `its architecture is ${model_type}, not llama`);
  const config = check(Config, json, source, 'config.json');
  if (config.hidden_act !== 'silu') refuse(source, `its activation is ${config.hidden_act}, not silu`);
  if (config.head_dim % 2 !== 0) refuse(source, `its attention heads have the size ${config.head_dim}`);
  if (!['default', 'linear', 'llama3'].includes(config.rope.type)) {
    refuse(source, `its RoPE scaling is ${config.rope.type}, not linear or llama3`);
  }
  return config;
}

export function architectureMetadata(config: Config): Metadata {
  const { rope } = config;
  return {
    'general.architecture': text('llama'),
    'general.quantization_version': whole(2),
    'llama.vocab_size': whole(config.vocab_size),
    'llama.context_length': whole(config.max_position_embeddings),
    'llama.embedding_length': whole(config.hidden_size),
    'llama.feed_forward_length': whole(config.intermediate_size),
    'llama.block_count': whole(config.num_hidden_layers),
    'llama.attention.head_count': whole(config.num_attention_heads),
    'llama.attention.head_count_kv': whole(config.num_key_value_heads),
    'llama.attention.key_length': whole(config.head_dim),
    'llama.attention.value_length': whole(config.head_dim),
    'llama.attention.layer_norm_rms_epsilon': real(config.rms_norm_eps),
    'llama.rope.dimension_count': whole(config.head_dim),
    'llama.rope.freq_base': real(rope.theta),
    ...(rope.type === 'linear' && {
      'llama.rope.scaling.type': text('linear'),
      'llama.rope.scaling.factor': real(rope.factor),
    }),
  };
}

/** Llama 3 slows its long waves down, leaves the short ones, and blends between. llama.cpp takes that as a tensor. */
export function ropeFactors({ rope, head_dim }: Config): Float32Array | undefined {
  if (rope.type !== 'llama3') return undefined;
  return Float32Array.from({ length: head_dim / 2 }, (_, pair) => {
    const turns = rope.original_max_position_embeddings / (2 * Math.PI * rope.theta ** ((2 * pair) / head_dim));
    const blend = (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor);
    const kept = Math.max(0, Math.min(1, blend));
    return 1 / ((1 - kept) / rope.factor + kept);
  });
}

export interface ExpectedTensor {
  source: string;
  name: string;
  shape: number[];
  /** Q and K rotate their halves in `transformers`, and neighbouring pairs in llama.cpp. */
  role?: 'rotary' | 'vocabulary';
}

export function expectedTensors(config: Config): ExpectedTensor[] {
  const { hidden_size: hidden, intermediate_size: wide, vocab_size: words } = config;
  const queries = config.num_attention_heads * config.head_dim;
  const keys = config.num_key_value_heads * config.head_dim;
  type Row = [source: string, name: string, shape: number[], role?: ExpectedTensor['role']];
  const layer: Row[] = [
    ['input_layernorm', 'attn_norm', [hidden]],
    ['self_attn.q_proj', 'attn_q', [queries, hidden], 'rotary'],
    ['self_attn.k_proj', 'attn_k', [keys, hidden], 'rotary'],
    ['self_attn.v_proj', 'attn_v', [keys, hidden]],
    ['self_attn.o_proj', 'attn_output', [hidden, queries]],
    ['post_attention_layernorm', 'ffn_norm', [hidden]],
    ['mlp.gate_proj', 'ffn_gate', [wide, hidden]],
    ['mlp.up_proj', 'ffn_up', [wide, hidden]],
    ['mlp.down_proj', 'ffn_down', [hidden, wide]],
  ];
  const rows: Row[] = [
    ['model.embed_tokens', 'token_embd', [words, hidden], 'vocabulary'],
    ['model.norm', 'output_norm', [hidden]],
  ];
  if (!config.tie_word_embeddings) rows.push(['lm_head', 'output', [words, hidden], 'vocabulary']);
  for (let n = 0; n < config.num_hidden_layers; n++) {
    for (const [source, name, shape, role] of layer)
      rows.push([`model.layers.${n}.${source}`, `blk.${n}.${name}`, shape, role]);
  }
  return rows.map(([source, name, shape, role]) => ({
    source: `${source}.weight`,
    name: `${name}.weight`,
    shape,
    role,
  }));
}

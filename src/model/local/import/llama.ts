// The Llama architecture, and SmolLM3, which has the same tensors: their names in `transformers` and in llama.cpp.
import * as z from 'zod/mini';
import type { Blueprint, ExpectedTensor } from './checkpoint.ts';
import { elementCount, type Metadata, real, text, whole } from './gguf.ts';
import { check, readJson, refuse, requireArchitecture, size } from './parse.ts';
import { packed, Q4_0, Q8_0 } from './quantize.ts';
import { tokenizerMetadata } from './tokenizer.ts';

/** Four bits double the speed. Models smaller than this are fast enough in eight, and lose too much in four. */
const FOUR_BIT_WEIGHTS = 1e9;

/** SmolLM3 leaves RoPE out of every fourth layer. llama.cpp has this number built in. */
const NO_ROPE_INTERVAL = 4;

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
    model_type: z.string(),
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
    no_rope_layer_interval: z._default(size, NO_ROPE_INTERVAL),
    no_rope_layers: z.nullish(z.array(z.number())),
    use_sliding_window: z.nullish(z.boolean()),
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

type Config = z.infer<typeof Config>;

function hasUsualAttention({ no_rope_layers, no_rope_layer_interval, use_sliding_window }: Config): boolean {
  const isUsualLayer = (usesRope: number, layer: number): boolean =>
    !usesRope === ((layer + 1) % NO_ROPE_INTERVAL === 0);
  return !use_sliding_window && (no_rope_layers?.every(isUsualLayer) ?? no_rope_layer_interval === NO_ROPE_INTERVAL);
}

export function parseConfig(json: unknown, source: string): Config {
  requireArchitecture(json, ['llama', 'smollm3'], source);
  const config = check(Config, json, source, 'config.json');
  if (config.model_type === 'smollm3' && !hasUsualAttention(config)) {
    refuse(source, 'it has a sliding window, or leaves RoPE out of other layers than every fourth');
  }
  if (config.hidden_act !== 'silu') refuse(source, `its activation is ${config.hidden_act}, not silu`);
  if (config.head_dim % 2 !== 0) refuse(source, `its attention heads have the size ${config.head_dim}`);
  if (!['default', 'linear', 'llama3'].includes(config.rope.type)) {
    refuse(source, `its RoPE scaling is ${config.rope.type}, not linear or llama3`);
  }
  return config;
}

function architectureMetadata(config: Config): Metadata {
  const { rope, model_type: name } = config;
  return {
    'general.architecture': text(name),
    'general.quantization_version': whole(2),
    [`${name}.vocab_size`]: whole(config.vocab_size),
    [`${name}.context_length`]: whole(config.max_position_embeddings),
    [`${name}.embedding_length`]: whole(config.hidden_size),
    [`${name}.feed_forward_length`]: whole(config.intermediate_size),
    [`${name}.block_count`]: whole(config.num_hidden_layers),
    [`${name}.attention.head_count`]: whole(config.num_attention_heads),
    [`${name}.attention.head_count_kv`]: whole(config.num_key_value_heads),
    [`${name}.attention.key_length`]: whole(config.head_dim),
    [`${name}.attention.value_length`]: whole(config.head_dim),
    [`${name}.attention.layer_norm_rms_epsilon`]: real(config.rms_norm_eps),
    [`${name}.rope.dimension_count`]: whole(config.head_dim),
    [`${name}.rope.freq_base`]: real(rope.theta),
    ...(rope.type === 'linear' && {
      [`${name}.rope.scaling.type`]: text('linear'),
      [`${name}.rope.scaling.factor`]: real(rope.factor),
    }),
  };
}

/** Llama 3 slows its long waves down, leaves the short ones, and blends between. llama.cpp takes that as a tensor. */
function ropeFactors({ rope, head_dim }: Config): Float32Array {
  return Float32Array.from({ length: head_dim / 2 }, (_, pair) => {
    const turns = rope.original_max_position_embeddings / (2 * Math.PI * rope.theta ** ((2 * pair) / head_dim));
    const blend = (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor);
    const kept = Math.max(0, Math.min(1, blend));
    return 1 / ((1 - kept) / rope.factor + kept);
  });
}

function expectedTensors(config: Config): ExpectedTensor[] {
  const { hidden_size: hidden, intermediate_size: wide, vocab_size: words } = config;
  const queries = config.num_attention_heads * config.head_dim;
  const keys = config.num_key_value_heads * config.head_dim;
  type Row = [source: string, name: string, shape: number[], role?: 'rotary' | 'vocabulary'];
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
  const weights = rows.reduce((sum, [, , shape]) => sum + elementCount(shape), 0);
  return rows.map(([source, name, shape, role]) => ({
    source: `${source}.weight`,
    name: `${name}.weight`,
    shape,
    encoding: packed(shape, role === 'vocabulary' || weights < FOUR_BIT_WEIGHTS ? Q8_0 : Q4_0),
    rotaryRows: role === 'rotary' ? config.head_dim : undefined,
  }));
}

export function describeLlama(folder: string, source: string): Blueprint {
  const config = parseConfig(readJson(folder, 'config.json', source), source);
  return {
    metadata: { ...architectureMetadata(config), ...tokenizerMetadata(folder, config.vocab_size, source) },
    tensors: expectedTensors(config),
    computed: config.rope.type === 'llama3' ? { 'rope_freqs.weight': ropeFactors(config) } : {},
    // Some versions of `transformers` save these, though they follow from the rest.
    redundant: /^lm_head\.weight$|\.rotary_emb\.inv_freq$/,
  };
}

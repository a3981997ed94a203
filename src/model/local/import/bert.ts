// The BERT architecture of sentence-transformers: its settings, vocabulary and tensors, as llama.cpp names them.
import * as z from 'zod/mini';
import { TOKEN_TYPE } from '../vocabulary.ts';
import type { Blueprint, ExpectedTensor } from './checkpoint.ts';
import { flag, list, type Metadata, real, text, whole } from './gguf.ts';
import { POOLING_FILE } from './layout.ts';
import { check, readJson, refuse, requireArchitecture, size } from './parse.ts';
import { F32, packed, Q8_0 } from './quantize.ts';

/** llama.cpp's numbers. */
const POOLING = { mean: 1, first: 2 };

const Config = z.object({
  hidden_act: z.literal('gelu'),
  position_embedding_type: z.optional(z.literal('absolute')),
  vocab_size: size,
  type_vocab_size: z._default(size, 2),
  hidden_size: size,
  intermediate_size: size,
  num_hidden_layers: size.check(z.lte(64)),
  num_attention_heads: size,
  max_position_embeddings: size,
  layer_norm_eps: z.number().check(z.positive()),
});
const Tokenizer = z.object({
  model: z.object({ type: z.optional(z.literal('WordPiece')), vocab: z.record(z.string(), z.int()) }),
  // llama.cpp always lowers the case.
  normalizer: z.object({ lowercase: z.literal(true) }),
});
const Pooling = z.object({ pooling_mode_cls_token: z.boolean(), pooling_mode_mean_tokens: z.boolean() });

function expectedTensors(config: z.infer<typeof Config>): ExpectedTensor[] {
  const { hidden_size: hidden, intermediate_size: wide } = config;
  type Row = [source: string, name: string, shape: number[]];
  const withBias = ([source, name, shape]: Row): Row[] => [
    [`${source}.weight`, `${name}.weight`, shape],
    [`${source}.bias`, `${name}.bias`, shape.slice(0, 1)],
  ];
  const layer: Row[] = [
    ['attention.self.query', 'attn_q', [hidden, hidden]],
    ['attention.self.key', 'attn_k', [hidden, hidden]],
    ['attention.self.value', 'attn_v', [hidden, hidden]],
    ['attention.output.dense', 'attn_output', [hidden, hidden]],
    ['attention.output.LayerNorm', 'attn_output_norm', [hidden]],
    ['intermediate.dense', 'ffn_up', [wide, hidden]],
    ['output.dense', 'ffn_down', [hidden, wide]],
    ['output.LayerNorm', 'layer_output_norm', [hidden]],
  ];
  const rows: Row[] = [
    ['embeddings.word_embeddings.weight', 'token_embd.weight', [config.vocab_size, hidden]],
    ['embeddings.position_embeddings.weight', 'position_embd.weight', [config.max_position_embeddings, hidden]],
    ['embeddings.token_type_embeddings.weight', 'token_types.weight', [config.type_vocab_size, hidden]],
    ...withBias(['embeddings.LayerNorm', 'token_embd_norm', [hidden]]),
  ];
  for (let n = 0; n < config.num_hidden_layers; n++) {
    for (const [source, name, shape] of layer)
      rows.push(...withBias([`encoder.layer.${n}.${source}`, `blk.${n}.${name}`, shape]));
  }
  // llama.cpp adds the positions and the token types as they are.
  const isAdded = (name: string): boolean => /^(position_embd|token_types)\./.test(name);
  return rows.map(([source, name, shape]) => ({
    source,
    name,
    shape,
    encoding: isAdded(name) ? F32 : packed(shape, Q8_0),
  }));
}

function vocabularyMetadata(vocab: Record<string, number>, source: string): Metadata {
  const tokens = Object.keys(vocab).sort((a, b) => (vocab[a] as number) - (vocab[b] as number));
  const isControl = (token: string): boolean => /^\[\w+\]$/.test(token);
  const id = (token: string): Metadata[string] => whole(vocab[token] ?? refuse(source, `it has no ${token} token`));
  // WordPiece marks the pieces that continue a word, and llama.cpp those that begin one.
  const spell = (token: string): string =>
    isControl(token) ? token : token.startsWith('##') ? token.slice(2) : `▁${token}`;
  return {
    'tokenizer.ggml.model': text('bert'),
    'tokenizer.ggml.tokens': list(tokens.map(spell), 'STRING'),
    'tokenizer.ggml.token_type': list(
      tokens.map((token) => (isControl(token) ? TOKEN_TYPE.control : TOKEN_TYPE.normal)),
      'INT32',
    ),
    'tokenizer.ggml.bos_token_id': id('[CLS]'),
    'tokenizer.ggml.eos_token_id': id('[SEP]'),
    // llama.cpp's own spelling.
    'tokenizer.ggml.seperator_token_id': id('[SEP]'),
    'tokenizer.ggml.unknown_token_id': id('[UNK]'),
    'tokenizer.ggml.padding_token_id': id('[PAD]'),
  };
}

export function describeBert(folder: string, source: string): Blueprint {
  const read = <T>(shape: z.ZodMiniType<T>, file: string): T =>
    check(shape, readJson(folder, file, source), source, file);
  requireArchitecture(read(z.unknown(), 'config.json'), ['bert'], source);
  const config = read(Config, 'config.json');
  const pooling = read(Pooling, POOLING_FILE);
  if (pooling.pooling_mode_cls_token === pooling.pooling_mode_mean_tokens)
    refuse(source, 'it pools by neither the mean nor the first token');
  const metadata = {
    'general.architecture': text('bert'),
    'bert.context_length': whole(config.max_position_embeddings),
    'bert.embedding_length': whole(config.hidden_size),
    'bert.feed_forward_length': whole(config.intermediate_size),
    'bert.block_count': whole(config.num_hidden_layers),
    'bert.attention.head_count': whole(config.num_attention_heads),
    'bert.attention.layer_norm_epsilon': real(config.layer_norm_eps),
    'bert.attention.causal': flag(false),
    'bert.pooling_type': whole(pooling.pooling_mode_mean_tokens ? POOLING.mean : POOLING.first),
    'tokenizer.ggml.token_type_count': whole(config.type_vocab_size),
    ...vocabularyMetadata(read(Tokenizer, 'tokenizer.json').model.vocab, source),
  };
  return { metadata, tensors: expectedTensors(config), computed: {}, redundant: /^(pooler|cls)\.|\.position_ids$/ };
}

// The BERT architecture of sentence-transformers: its settings, vocabulary and tensors, as llama.cpp names them.
import * as z from 'zod/mini';
import { UsageError } from '../../../system/errors.ts';
import { flag, list, type Metadata, real, text, whole } from '../import/gguf.ts';
import { readJson } from '../import/parse.ts';

const POOLING_FILE = '1_Pooling/config.json';
/** llama.cpp's numbers. */
const POOLING = { mean: 1, first: 2 };
const TOKEN = { normal: 1, control: 3 };

const size = z.int().check(z.positive());
const Config = z.object({
  model_type: z.literal('bert'),
  hidden_act: z.literal('gelu'),
  position_embedding_type: z.optional(z.literal('absolute')),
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

const EMBEDDINGS = {
  'embeddings.word_embeddings.weight': 'token_embd.weight',
  'embeddings.position_embeddings.weight': 'position_embd.weight',
  'embeddings.token_type_embeddings.weight': 'token_types.weight',
  'embeddings.LayerNorm.weight': 'token_embd_norm.weight',
  'embeddings.LayerNorm.bias': 'token_embd_norm.bias',
};
const LAYER = {
  'attention.self.query': 'attn_q',
  'attention.self.key': 'attn_k',
  'attention.self.value': 'attn_v',
  'attention.output.dense': 'attn_output',
  'attention.output.LayerNorm': 'attn_output_norm',
  'intermediate.dense': 'ffn_up',
  'output.dense': 'ffn_down',
  'output.LayerNorm': 'layer_output_norm',
};

export function refuse(source: string, reason: string): never {
  throw new UsageError(
    `Can't import ${source} for embeddings: ${reason}.`,
    'Tiller imports uncased BERT models of sentence-transformers. For any other, name a GGUF file.',
  );
}

function read<T>(shape: z.ZodMiniType<T>, folder: string, file: string, source: string): T {
  const { data, error } = shape.safeParse(readJson(folder, file, source) ?? refuse(source, `it has no ${file}`));
  return error ? refuse(source, `${file} has an unsupported ${error.issues[0]?.path.join('.')}`) : data;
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
      tokens.map((token) => (isControl(token) ? TOKEN.control : TOKEN.normal)),
      'INT32',
    ),
    'tokenizer.ggml.token_type_count': whole(2),
    'tokenizer.ggml.bos_token_id': id('[CLS]'),
    'tokenizer.ggml.eos_token_id': id('[SEP]'),
    // llama.cpp's own spelling.
    'tokenizer.ggml.seperator_token_id': id('[SEP]'),
    'tokenizer.ggml.unknown_token_id': id('[UNK]'),
    'tokenizer.ggml.padding_token_id': id('[PAD]'),
  };
}

/** Reads all but the weights. `tensors` pairs each one's name in the checkpoint with its name in GGUF. */
export function describeBert(folder: string, source: string): { metadata: Metadata; tensors: [string, string][] } {
  const config = read(Config, folder, 'config.json', source);
  const pooling = read(Pooling, folder, POOLING_FILE, source);
  if (pooling.pooling_mode_cls_token === pooling.pooling_mode_mean_tokens)
    refuse(source, 'it pools by neither the mean nor the first token');
  const layers = Array.from({ length: config.num_hidden_layers }, (_, layer) =>
    Object.entries(LAYER).flatMap(([from, to]) =>
      ['weight', 'bias'].map((part): [string, string] => [
        `encoder.layer.${layer}.${from}.${part}`,
        `blk.${layer}.${to}.${part}`,
      ]),
    ),
  );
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
    ...vocabularyMetadata(read(Tokenizer, folder, 'tokenizer.json', source).model.vocab, source),
  };
  return { metadata, tensors: [...Object.entries(EMBEDDINGS), ...layers.flat()] };
}

// llama.cpp has its tokenizers built in, so a tokenizer.json is imported only if it is exactly one of them.
import { join } from 'node:path';
import * as z from 'zod/mini';
import { readIfPresent } from '../../../system/files.ts';
import { TOKEN_TYPE } from '../vocabulary.ts';
import { flag, list, type Metadata, text, whole } from './gguf.ts';
import { check, readJson, refuse } from './parse.ts';

const id = z.int().check(z.nonnegative());
const Step = z.looseObject({ type: z.string() });
type Step = z.infer<typeof Step>;

const Tokenizer = z.object({
  added_tokens: z._default(z.array(z.object({ id, content: z.string(), special: z.boolean() })), []),
  normalizer: z.nullish(Step),
  pre_tokenizer: z.nullish(Step),
  post_processor: z.nullish(Step),
  model: z.object({
    vocab: z.record(z.string(), id),
    merges: z.array(
      z.union([
        z.string(),
        z.pipe(
          z.array(z.string()),
          z.transform((pair) => pair.join(' ')),
        ),
      ]),
    ),
    byte_fallback: z._default(z.boolean(), false),
    unk_token: z.nullish(z.string()),
  }),
});
type Tokenizer = z.infer<typeof Tokenizer>;

const TokenName = z.nullish(
  z.union([
    z.string(),
    z.pipe(
      z.object({ content: z.string() }),
      z.transform(({ content }) => content),
    ),
  ]),
);
const Settings = z.object({
  bos_token: TokenName,
  eos_token: TokenName,
  chat_template: z.nullish(z.union([z.string(), z.array(z.object({ name: z.string(), template: z.string() }))])),
});
const Generation = z.object({ eos_token_id: z.nullish(z.union([id, z.array(id)])) });

const LLAMA3_SPLIT = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

/** llama.cpp's name for each way of cutting text into words, by the steps that `describe` spells out. */
const BYTE_LEVEL: Record<string, string> = {
  'ByteLevel(words)': 'gpt-2',
  'Digits(each) ByteLevel(words)': 'smollm',
  [`Split(${LLAMA3_SPLIT}) ByteLevel()`]: 'llama-bpe',
};

/** Whether a space goes before the text that follows a control token. */
const SENTENCE_PIECE: Record<string, boolean> = {
  'Prepend(▁) Replace( ▁)': true,
  'Replace( ▁)': false,
  'Metaspace(always)': true,
  'Metaspace(first)': false,
  'Metaspace(never)': false,
};

function flatten(step: Step | null | undefined): Step[] {
  if (step?.type !== 'Sequence') return step ? [step] : [];
  return ((step.normalizers ?? step.pretokenizers ?? step.processors ?? []) as Step[]).flatMap(flatten);
}

function describe(step: Step): string {
  const pattern = Object.values(step.pattern ?? {}).join();
  const details: Record<string, unknown> = {
    ByteLevel: `${step.use_regex === false ? '' : 'words'}${step.add_prefix_space ? ', prefix' : ''}`,
    Digits: step.individual_digits ? 'each' : 'runs',
    Split: pattern,
    Prepend: step.prepend,
    Replace: `${pattern}${step.content}`,
    Metaspace: `${step.prepend_scheme}${step.split === false ? '' : ', split'}`,
  };
  return `${step.type}(${details[step.type] ?? ''})`;
}

/** SentencePiece merges the pair with the best score, so a token scores by the first merge that makes it. */
function scoresOf(tokens: string[], merges: string[]): number[] {
  const ranks = new Map(merges.map((merge, rank) => [merge.replace(' ', ''), rank] as const).reverse());
  return tokens.map((token) => -(ranks.get(token) ?? merges.length));
}

function familyMetadata(tokenizer: Tokenizer, tokens: string[], source: string): Metadata {
  const { merges, byte_fallback } = tokenizer.model;
  const steps = [tokenizer.normalizer, tokenizer.pre_tokenizer].flatMap(flatten).map(describe).join(' ');
  const splitter = BYTE_LEVEL[steps];
  if (splitter) {
    return {
      'tokenizer.ggml.model': text('gpt2'),
      'tokenizer.ggml.pre': text(splitter),
      'tokenizer.ggml.merges': list(merges, 'STRING'),
    };
  }
  const spaced = SENTENCE_PIECE[steps];
  if (spaced === undefined || !byte_fallback)
    refuse(source, `its tokenizer is of an unknown kind: BPE after ${steps || 'no steps'}`);
  return {
    'tokenizer.ggml.model': text('llama'),
    'tokenizer.ggml.scores': list(scoresOf(tokens, merges), 'FLOAT32'),
    'tokenizer.ggml.add_space_prefix': flag(spaced),
  };
}

/** The embedding table is often longer than the vocabulary, and every row needs a token. */
function tokenTable(
  { model, added_tokens }: Tokenizer,
  rows: number,
  source: string,
): { tokens: string[]; types: number[] } {
  const tokens = Array.from({ length: rows }, (_, row) => `[PAD${row}]`);
  const types: number[] = tokens.map(() => TOKEN_TYPE.unused);
  const put = (row: number, token: string, type: number): void => {
    if (row >= rows) refuse(source, `its tokenizer has more tokens than the ${rows} of its weights`);
    tokens[row] = token;
    types[row] = token === model.unk_token ? TOKEN_TYPE.unknown : type;
  };
  for (const [token, row] of Object.entries(model.vocab)) {
    put(row, token, model.byte_fallback && /^<0x[0-9A-F]{2}>$/.test(token) ? TOKEN_TYPE.byte : TOKEN_TYPE.normal);
  }
  for (const { id, content, special } of added_tokens)
    put(id, content, special ? TOKEN_TYPE.control : TOKEN_TYPE.added);
  return { tokens, types };
}

export function tokenizerMetadata(folder: string, rows: number, source: string): Metadata {
  const json = readJson(folder, 'tokenizer.json', source);
  const kind = check(z.object({ model: Step }), json, source, 'tokenizer.json').model.type;
  if (kind !== 'BPE') refuse(source, `its tokenizer is ${kind}, not BPE`);
  const tokenizer = check(Tokenizer, json, source, 'tokenizer.json');
  const read = <T>(shape: z.ZodMiniType<T>, file: string): T =>
    check(shape, readJson(folder, file, source) ?? {}, source, file);
  const { bos_token, eos_token, chat_template } = read(Settings, 'tokenizer_config.json');
  const template =
    readIfPresent(join(folder, 'chat_template.jinja')) ??
    (Array.isArray(chat_template) ? chat_template.find(({ name }) => name === 'default')?.template : chat_template);
  if (!template) refuse(source, 'it has no chat template, so it is not a chat model');

  const { tokens, types } = tokenTable(tokenizer, rows, source);
  const idOf = (token: string | null | undefined): number => (token ? tokens.indexOf(token) : -1);
  const endIds = ['generation_config.json', 'config.json'].flatMap((file) => read(Generation, file).eos_token_id ?? []);
  const [eos, eot, eom] = [...new Set([idOf(eos_token), ...endIds])].filter((row) => row in tokens);
  if (eos === undefined) refuse(source, 'it names no token that ends a reply');
  const ids = Object.entries({ bos: idOf(bos_token), unknown: idOf(tokenizer.model.unk_token), eos, eot, eom });
  const opensWithBos = flatten(tokenizer.post_processor).some(
    (step) => Array.isArray(step.single) && step.single[0]?.SpecialToken?.id === bos_token,
  );
  return {
    ...familyMetadata(tokenizer, tokens, source),
    'tokenizer.ggml.tokens': list(tokens, 'STRING'),
    'tokenizer.ggml.token_type': list(types, 'INT32'),
    'tokenizer.ggml.add_bos_token': flag(opensWithBos && Boolean(bos_token)),
    'tokenizer.chat_template': text(template),
    ...Object.fromEntries(
      ids.flatMap(([role, row = -1]) => (row < 0 ? [] : [[`tokenizer.ggml.${role}_token_id`, whole(row)]])),
    ),
  };
}

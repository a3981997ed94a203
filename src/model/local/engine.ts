// Loads a GGUF file and continues conversations with it. Jobs and events are plain data, and know nothing of tools.
import { statSync } from 'node:fs';
import type { LocatedAddon } from '../../system/addons.ts';
import { ModelError, type Usage } from '../types.ts';
import { fitThreads, loadModel } from './load.ts';
import { restoreState, saveState, stateStem } from './prompt-cache.ts';
import { type Reply, readReply, type TextEvent } from './reply.ts';
import { HAS_GPU, type JinjaModule, type Llama, type LlamaModel, type LlamaSequence } from './runtime.ts';
import { type Prompt, type PromptEncoder, promptEncoder, type Turn } from './template.ts';

export interface Job extends Prompt {
  /** A conversation that begins as this one and many others do. What the two share is kept on disk, once read. */
  steadyTurns?: Turn[];
  /** GBNF that the reply must match, after its prefill. */
  grammar?: string;
  /** The reply ends before the first of these. */
  stop: string[];
  temperature: number;
  maxTokens: number;
}

/** Its text, like the events before it, leaves out the prefill. */
export interface Ending extends Omit<Reply, 'tokenCount'> {
  usage: Usage;
}

export interface Engine {
  /** Jobs take turns. Each reads only the part of its prompt that differs from the last one's. */
  complete(job: Job, signal: AbortSignal): AsyncGenerator<TextEvent, Ending>;
}

interface Loaded {
  llama: Llama;
  model: LlamaModel;
  sequence: LlamaSequence;
  contextTokens: number;
  /** Stands for this model file on this runtime. */
  fingerprint: string;
  encode: PromptEncoder;
  compile(grammar: string): Promise<object>;
}

const MIN_REPLY_TOKENS = 64;
/** No real text averages more, so a longer prompt is refused without the wait to tokenize it. */
const MAX_CHARACTERS_PER_TOKEN = 16;
/** A batch can't be interrupted, so it is kept to a fraction of a second. */
const BATCH_TOKENS = HAS_GPU ? 256 : 64;

function encodeWithinWindow({ encode, contextTokens }: Loaded, job: Job): number[] {
  const characters = job.turns.reduce((sum, { text }) => sum + text.length, job.prefill.length);
  const prompt = characters <= contextTokens * MAX_CHARACTERS_PER_TOKEN ? encode(job) : undefined;
  if (prompt && prompt.length + Math.min(job.maxTokens, MIN_REPLY_TOKENS) <= contextTokens) return prompt;
  throw new ModelError(
    'overflow',
    `The conversation does not fit the embedded model's window of ${contextTokens} tokens.`,
    'Send less, start afresh with --new, or use a larger model.',
  );
}

function sharedLength(a: number[], b: number[]): number {
  const differs = a.findIndex((token, at) => token !== b[at]);
  return differs < 0 ? a.length : differs;
}

/** Has the model read those of `tokens` that follow the ones that it holds. */
async function readUpTo({ llama, sequence }: Loaded, tokens: number[], signal: AbortSignal): Promise<void> {
  for (let at = sequence.nextTokenIndex; at < tokens.length; at += BATCH_TOKENS) {
    await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(at, at + BATCH_TOKENS));
    signal.throwIfAborted();
    await fitThreads(llama);
  }
}

/** Reads all of a prompt but its last batch, and says how many tokens did not have to be read. */
async function readPrompt(loaded: Loaded, job: Job, prompt: number[], signal: AbortSignal): Promise<number> {
  const { sequence, encode, fingerprint } = loaded;
  // The last token is always read again, for the first choice is made from its output.
  const known = prompt.slice(0, -1);
  const alike = job.steadyTurns ? encode({ ...job, turns: job.steadyTurns, prefill: '' }) : [];
  const steady = known.slice(0, sharedLength(known, alike));
  const stem = stateStem(fingerprint, steady);
  if (sharedLength(steady, sequence.contextTokens) < steady.length) await restoreState(sequence, stem);
  await sequence.adaptStateToTokens(known, false);
  const cached = sequence.nextTokenIndex;
  if (cached < steady.length) {
    await readUpTo(loaded, steady, signal);
    await saveState(sequence, stem);
  }
  const lastBatch = (known.length - sequence.nextTokenIndex) % BATCH_TOKENS;
  await readUpTo(loaded, known.slice(0, known.length - lastBatch), signal);
  return cached;
}

async function* run(loaded: Loaded, job: Job, signal: AbortSignal): AsyncGenerator<TextEvent, Ending> {
  const { llama, model, sequence, contextTokens } = loaded;
  signal.throwIfAborted();
  const prompt = encodeWithinWindow(loaded, job);
  await fitThreads(llama);
  const cacheRead = await readPrompt(loaded, job, prompt, signal);
  const tokens = sequence.evaluate(prompt.slice(sequence.nextTokenIndex), {
    temperature: job.temperature,
    // The runtime's own seed is the time in seconds, which would make quick retries all alike.
    seed: Math.floor(Math.random() * 2 ** 31),
    grammarEvaluationState: job.grammar === undefined ? undefined : await loaded.compile(job.grammar),
  });
  const limits = { stop: job.stop, maxTokens: Math.min(job.maxTokens, contextTokens - prompt.length - 1), signal };
  const { tokenCount, ...reply } = yield* readReply(tokens, model.fileInfo.metadata.tokenizer.ggml, limits);
  return { ...reply, usage: { input: prompt.length, output: tokenCount, cacheRead } };
}

async function load(runtime: LocatedAddon, path: string, window: number, signal: AbortSignal): Promise<Loaded> {
  const jinja = await runtime.load<JinjaModule>('@huggingface/jinja');
  return loadModel(runtime, path, 'chat', signal, async ({ library, llama, model, threads }) => {
    const encode = promptEncoder(model, jinja);
    const contextTokens = Math.min(window, model.trainContextSize);
    const sequence = (await model.createContext({ contextSize: contextTokens, threads })).getSequence();
    const compile = async (grammar: string): Promise<object> =>
      new library.LlamaGrammarEvaluationState({ model, grammar: await llama.createGrammar({ grammar }) });
    const { size, mtimeMs } = statSync(path);
    const fingerprint = [runtime.folder, path, size, mtimeMs].join(' ');
    return { llama, model, sequence, contextTokens, fingerprint, encode, compile };
  });
}

export async function loadEngine(
  runtime: LocatedAddon,
  path: string,
  contextTokens: number,
  signal: AbortSignal,
): Promise<Engine> {
  const loaded = await load(runtime, path, contextTokens, signal);
  let queue = Promise.resolve();
  return {
    async *complete(job, jobSignal) {
      const earlier = queue;
      let finish = (): void => {};
      queue = new Promise((resolve) => {
        finish = resolve;
      });
      try {
        await earlier;
        return yield* run(loaded, job, jobSignal);
      } finally {
        finish();
      }
    },
  };
}

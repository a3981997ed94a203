// Loads a GGUF file and continues conversations with it. Jobs and events are plain data, and know nothing of tools.
import type { LocatedAddon } from '../../system/addons.ts';
import { ModelError, type ModelEvent, type Usage } from '../types.ts';
import { loadModel } from './load.ts';
import { isLooping } from './repetition.ts';
import { HAS_GPU, type JinjaModule, type LlamaModel, type LlamaSequence } from './runtime.ts';
import { type PromptEncoder, promptEncoder, type Turn } from './template.ts';
import { tokenBytes } from './vocabulary.ts';

export interface Job {
  turns: Turn[];
  /** How the reply begins. It is the first event. */
  prefill: string;
  /** GBNF that the rest of the reply must match. */
  grammar?: string;
  /** The reply ends before the first of these. */
  stop: string[];
  temperature: number;
  maxTokens: number;
}

export interface Ending {
  reason: 'stop' | 'length';
  /** The whole reply, from its prefill on. */
  text: string;
  /** Which of the job's `stop` texts ended the reply, if one did. */
  stoppedAt?: string;
  usage: Usage;
}

export type TextEvent = Extract<ModelEvent, { type: 'text' }>;

export interface Engine {
  readonly contextTokens: number;
  /** Jobs take turns. Each reads only the part of its prompt that differs from the last one's. */
  complete(job: Job, signal: AbortSignal): AsyncGenerator<TextEvent, Ending>;
}

interface Loaded {
  model: LlamaModel;
  sequence: LlamaSequence;
  contextTokens: number;
  encode: PromptEncoder;
  compile(grammar: string): Promise<object>;
}

const MIN_REPLY_TOKENS = 64;
/** No real text averages more, so a longer prompt is refused without the wait to tokenize it. */
const MAX_CHARACTERS_PER_TOKEN = 16;
/** A batch can't be interrupted, so it is kept to a fraction of a second. */
const BATCH_TOKENS = HAS_GPU ? 256 : 32;

function encodeWithinWindow({ encode, contextTokens }: Loaded, { turns, prefill, maxTokens }: Job): number[] {
  const characters = turns.reduce((sum, { text }) => sum + text.length, prefill.length);
  const prompt = characters <= contextTokens * MAX_CHARACTERS_PER_TOKEN ? encode(turns, prefill) : undefined;
  if (prompt && prompt.length + Math.min(maxTokens, MIN_REPLY_TOKENS) <= contextTokens) return prompt;
  throw new ModelError(
    'overflow',
    `The conversation does not fit the embedded model's window of ${contextTokens} tokens.`,
    'Send less, start afresh with --new, or use a larger model.',
  );
}

/** Where the first stop text begins, or else where one might be about to: what comes before is safe to show. */
function findStop(text: string, stops: string[]): { at: number; stop?: string } {
  const hits = stops.map((stop) => ({ at: text.indexOf(stop), stop })).filter(({ at }) => at >= 0);
  const [first] = hits.sort((a, b) => a.at - b.at);
  if (first) return first;
  let at = 0;
  while (at < text.length && !stops.some((stop) => stop.startsWith(text.slice(at)))) at++;
  return { at };
}

async function* run(loaded: Loaded, job: Job, signal: AbortSignal): AsyncGenerator<TextEvent, Ending> {
  const { model, sequence, contextTokens } = loaded;
  signal.throwIfAborted();
  const prompt = encodeWithinWindow(loaded, job);
  // The last token is always read again, for the first choice is made from its output.
  await sequence.adaptStateToTokens(prompt.slice(0, -1), false);
  const cacheRead = sequence.nextTokenIndex;
  let read = cacheRead;
  for (; prompt.length - read > BATCH_TOKENS; read += BATCH_TOKENS) {
    await sequence.evaluateWithoutGeneratingNewTokens(prompt.slice(read, read + BATCH_TOKENS));
    signal.throwIfAborted();
  }

  const sampling = {
    temperature: job.temperature,
    // The runtime's own seed is the time in seconds, which would make quick retries all alike.
    seed: Math.floor(Math.random() * 2 ** 31),
    grammarEvaluationState: job.grammar === undefined ? undefined : await loaded.compile(job.grammar),
  };
  const limit = Math.min(job.maxTokens, contextTokens - prompt.length - 1);
  const decoder = new TextDecoder();
  const reply: number[] = [];
  let text = job.prefill;
  let held = '';
  let reason: Ending['reason'] = 'stop';
  let stoppedAt: string | undefined;
  if (text) yield { type: 'text', text };
  for await (const token of sequence.evaluate(prompt.slice(read), sampling)) {
    signal.throwIfAborted();
    reply.push(token);
    held += decoder.decode(tokenBytes(model.fileInfo.metadata.tokenizer.ggml, token), { stream: true });
    const { at, stop } = findStop(held, job.stop);
    if (at > 0) yield { type: 'text', text: held.slice(0, at) };
    text += held.slice(0, at);
    held = held.slice(at);
    stoppedAt = stop;
    if (stop !== undefined) break;
    if (reply.length >= limit || isLooping(reply)) {
      reason = 'length';
      break;
    }
  }
  const rest = stoppedAt === undefined ? held : '';
  if (rest) yield { type: 'text', text: rest };
  return { text: text + rest, reason, stoppedAt, usage: { input: prompt.length, output: reply.length, cacheRead } };
}

async function load(runtime: LocatedAddon, path: string, window: number, signal: AbortSignal): Promise<Loaded> {
  const jinja = await runtime.load<JinjaModule>('@huggingface/jinja');
  return loadModel(runtime, path, 'chat', signal, async ({ library, llama, model, threads }) => {
    const { InputLookupTokenPredictor, LlamaGrammarEvaluationState } = library;
    const encode = promptEncoder(model, jinja);
    const contextTokens = Math.min(window, model.trainContextSize);
    // A command mostly repeats its prompt, and checking a guessed run of tokens is far faster than writing each.
    const tokenPredictor = new InputLookupTokenPredictor({ patternLength: { min: 2 }, predictionLength: { max: 6 } });
    const sequence = (await model.createContext({ contextSize: contextTokens, threads })).getSequence({
      tokenPredictor,
    });
    const compile = async (grammar: string): Promise<object> =>
      new LlamaGrammarEvaluationState({ model, grammar: await llama.createGrammar({ grammar }) });
    return { model, sequence, contextTokens, encode, compile };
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
    contextTokens: loaded.contextTokens,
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

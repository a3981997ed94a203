// The llama.cpp add-on, and the part of its interface that Tiller uses.
import type { Addon } from '../../system/addons.ts';

const BUILDS: Record<string, string> = {
  'darwin-arm64': 'mac-arm64-metal',
  'darwin-x64': 'mac-x64',
  'linux-arm': 'linux-armv7l',
  'win32-arm64': 'win-arm64',
  'win32-x64': 'win-x64',
};
const machine = `${process.platform}-${process.arch}`;
const binary = `@node-llama-cpp/${BUILDS[machine] ?? machine}`;

export const RUNTIME_SIZE = '83 MB';
export const HAS_GPU = binary.endsWith('-metal');

export const RUNTIME: Addon = {
  name: 'llama',
  title: 'the llama.cpp runtime',
  lockfile: () => import('./runtime.lock.json'),
  // The rest are 650 MB of CUDA and Vulkan, and a helper for a downloader that Tiller does not use.
  omits: (name) => name !== binary,
  binary,
};

export interface LlamaSequence {
  readonly nextTokenIndex: number;
  readonly contextTokens: number[];
  clearHistory(): Promise<void>;
  saveStateToFile(path: string): Promise<unknown>;
  /** The file must have been saved with the same model and runtime. */
  loadStateFromFile(path: string, consent: { acceptRisk: true }): Promise<void>;
  adaptStateToTokens(tokens: number[], allowShift: boolean): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
  /** Ends at any token that the model's file marks as the end of a reply. */
  evaluate(
    tokens: number[],
    options: { temperature: number; seed: number; grammarEvaluationState?: object },
  ): AsyncIterable<number>;
}

export interface LlamaModel {
  readonly trainContextSize: number;
  readonly tokens: { bos: number | null; eos: number | null; shouldPrependBosToken: boolean };
  readonly fileInfo: {
    metadata: {
      tokenizer: { chat_template?: string; ggml: { model: string; tokens: string[]; token_type?: number[] } };
    };
  };
  tokenize(text: string, controlTokens: false): number[];
  createContext(options: { contextSize: number; threads: number }): Promise<{ getSequence(): LlamaSequence }>;
  createEmbeddingContext(options: { contextSize: number; batchSize: number; threads: number }): Promise<{
    getEmbeddingFor(tokens: number[]): Promise<{ vector: number[] }>;
  }>;
}

export interface Llama {
  maxThreads: number;
  loadModel(options: { modelPath: string; loadSignal: AbortSignal }): Promise<LlamaModel>;
  createGrammar(options: { grammar: string }): Promise<object>;
}

export interface LlamaModule {
  getLlama(options: {
    build: 'never';
    gpu: 'auto' | false;
    progressLogs: false;
    logLevel: 'error';
    logger(level: string, message: string): void;
  }): Promise<Llama>;
  LlamaGrammarEvaluationState: new (options: { model: LlamaModel; grammar: object }) => object;
}

export interface JinjaModule {
  Template: new (source: string) => { render(variables: Record<string, unknown>): string };
}

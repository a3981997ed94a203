import type { Dialect, Protocol } from '../system/endpoint.ts';

export interface Provider {
  protocol?: Protocol;
  baseUrl?: string;
  /** The variable by which the provider's own clients are pointed elsewhere. */
  baseUrlVariable?: string;
  /** The usual variables for its key. A provider with none needs no key. */
  keyVariables: string[];
  /** Bare model names that are this provider's. */
  family?: RegExp;
  /** The model to use when the user has a key and has named none. */
  model?: string;
  dialect?: Dialect;
}

/** With no model set, the first of these that has a key and a `model` is used. */
export const PROVIDERS: Record<string, Provider> = {
  openai: {
    baseUrl: 'https://api.openai.com/v1',
    baseUrlVariable: 'OPENAI_BASE_URL',
    keyVariables: ['OPENAI_API_KEY'],
    family: /^(gpt-|chatgpt-|o\d)/,
    model: 'gpt-4.1',
    dialect: { limitField: 'max_completion_tokens' },
  },
  anthropic: {
    baseUrl: 'https://api.anthropic.com/v1',
    keyVariables: ['ANTHROPIC_API_KEY'],
    family: /^claude-/,
    model: 'claude-sonnet-4-6',
  },
  google: {
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'],
    family: /^gemini-/,
    model: 'gemini-flash-latest',
  },
  deepseek: {
    baseUrl: 'https://api.deepseek.com/v1',
    keyVariables: ['DEEPSEEK_API_KEY'],
    family: /^deepseek-/,
    model: 'deepseek-chat',
  },
  ollama: { baseUrl: 'http://127.0.0.1:11434/v1', keyVariables: [] },
  local: { protocol: 'local', baseUrl: '', keyVariables: [], model: '' },
};

/** The provider of a bare model name at a base URL: any OpenAI-compatible server. */
export const CUSTOM = 'custom';

export const TILLER_KEY = 'TILLER_API_KEY';

export function findProvider(name: string): Provider | undefined {
  return Object.hasOwn(PROVIDERS, name) ? PROVIDERS[name] : undefined;
}

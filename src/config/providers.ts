import type { Dialect, Protocol } from '../system/endpoint.ts';
import type { SettingsFile } from './schema.ts';

export interface Provider {
  /** By default `chat`: OpenAI's chat completions. */
  protocol?: Protocol;
  /** For `chat`, all that comes before `/chat/completions`. */
  baseUrl?: string;
  /** What follows an address that is given as a host alone. */
  path?: string;
  /** The variable by which the provider's own clients are pointed elsewhere. */
  baseUrlVariable?: string;
  /** The usual variables for its key. A provider with none needs no key. */
  keyVariables: string[];
  /** Model names that select this provider with no `PROVIDER/` before them, unless the user has set a base URL. */
  family?: RegExp;
  /** The model to use when the user has a key and has named none. */
  model?: string;
  /** Where the service departs from its protocol, and its id in the genai-prices catalogue. */
  dialect?: Dialect;
  /** The entry in the settings, for a provider that the user defines. */
  own?: NonNullable<SettingsFile['providers']>[string];
}

/** The provider of a bare model name at a base URL: any OpenAI-compatible server. */
export const CUSTOM = 'custom';

function selfHosted(port: number, dialect?: Dialect): Provider {
  return {
    baseUrl: `http://127.0.0.1:${port}`,
    path: '/v1',
    keyVariables: [],
    dialect: { selfHosted: true, ...dialect },
  };
}

/**
 * The providers by name, in lower case. With no model set, the first that has an API key and a `model` is used, so the
 * order counts. This is enough for an OpenAI-compatible service, and `-m acme` or `-m acme/MODEL` then selects it:
 *
 *     acme: { baseUrl: 'https://api.example.com/v1', keyVariables: ['ACME_API_KEY'], model: 'acme-large' },
 */
export const PROVIDERS: Record<string, Provider> = {
  openai: {
    protocol: 'responses',
    baseUrl: 'https://api.openai.com/v1',
    baseUrlVariable: 'OPENAI_BASE_URL',
    keyVariables: ['OPENAI_API_KEY'],
    family: /^(gpt-|chatgpt-|o\d|text-embedding-(3|ada))/,
    model: 'gpt-6.1-sol',
    dialect: { catalogue: 'openai', limitField: 'max_completion_tokens', textOnly: /^(gpt-3|gpt-4$|o[13]-mini)/ },
  },
  anthropic: {
    protocol: 'anthropic',
    baseUrl: 'https://api.anthropic.com/v1',
    baseUrlVariable: 'ANTHROPIC_BASE_URL',
    keyVariables: ['ANTHROPIC_API_KEY'],
    family: /^claude-/,
    model: 'claude-sonnet-5-5',
    dialect: { catalogue: 'anthropic' },
  },
  google: {
    protocol: 'gemini',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'],
    family: /^gemini-/,
    model: 'gemini-flash-latest',
    dialect: { catalogue: 'google' },
  },
  deepseek: {
    baseUrl: 'https://api.deepseek.com/v1',
    keyVariables: ['DEEPSEEK_API_KEY'],
    family: /^deepseek-/,
    model: 'deepseek-flash',
    dialect: {
      catalogue: 'deepseek',
      thinkingField: 'thinking',
      replaysReasoning: true,
      textOnly: /^deepseek-(chat|reasoner|v3)/,
    },
  },
  openrouter: {
    baseUrl: 'https://openrouter.ai/api/v1',
    keyVariables: ['OPENROUTER_API_KEY'],
    model: 'anthropic/claude-sonnet-5.5',
    dialect: { catalogue: 'openrouter', thinkingField: 'reasoning', marksCache: /^anthropic\//, reportsCost: true },
  },
  qwen: {
    baseUrl: 'https://dashscope.aliyuncs.com/compatible-mode/v1',
    keyVariables: ['DASHSCOPE_API_KEY'],
    family: /^qwen[\d.]*-(coder-|vl-)?(max|plus|turbo|flash|long)/,
    model: 'qwen-plus',
    dialect: { thinkingField: 'enable_thinking', safeWindow: 128_000, quotaIsRate: true },
  },
  moonshot: {
    baseUrl: 'https://api.moonshot.ai/v1',
    keyVariables: ['MOONSHOT_API_KEY'],
    family: /^(kimi|moonshot)-/,
    model: 'kimi-k3',
    dialect: { catalogue: 'moonshotai', thinkingField: 'thinking', replaysReasoning: true, textOnly: /^kimi-k2-/ },
  },
  zhipu: {
    baseUrl: 'https://open.bigmodel.cn/api/paas/v4',
    keyVariables: ['ZHIPUAI_API_KEY', 'ZHIPU_API_KEY'],
    family: /^glm-/i,
    model: 'glm-5.3',
    dialect: { catalogue: 'zhipuai', thinkingField: 'thinking', replaysReasoning: true },
  },
  groq: {
    baseUrl: 'https://api.groq.com/openai/v1',
    keyVariables: ['GROQ_API_KEY'],
    model: 'openai/gpt-oss-120b',
    dialect: { catalogue: 'groq', sendsUsage: true, textOnly: /gpt-oss|^llama-3\.[13]-/ },
  },
  mistral: {
    baseUrl: 'https://api.mistral.ai/v1',
    keyVariables: ['MISTRAL_API_KEY'],
    family: /^(mistral|ministral|magistral|codestral|devstral|pixtral)-(.*-)?(latest|\d{4})$/,
    model: 'mistral-medium-latest',
    dialect: { catalogue: 'mistral', sendsUsage: true, strictHistory: true, textOnly: /^codestral/ },
  },
  xai: {
    baseUrl: 'https://api.x.ai/v1',
    keyVariables: ['XAI_API_KEY'],
    family: /^grok-/,
    model: 'grok-4.7',
    dialect: { catalogue: 'x-ai', textOnly: /^grok-(3|code)/ },
  },
  azure: {
    protocol: 'responses',
    baseUrlVariable: 'AZURE_OPENAI_ENDPOINT',
    path: '/openai/v1',
    keyVariables: ['AZURE_OPENAI_API_KEY'],
    dialect: { catalogue: 'azure', keyHeader: 'api-key', limitField: 'max_completion_tokens' },
  },
  ollama: { ...selfHosted(11434), protocol: 'ollama', baseUrlVariable: 'OLLAMA_HOST' },
  llamacpp: selfHosted(8080, { thinkingField: 'chat_template_kwargs' }),
  vllm: selfHosted(8000, { thinkingField: 'chat_template_kwargs' }),
  lmstudio: selfHosted(1234),
  local: { protocol: 'local', baseUrl: '', keyVariables: [], model: '', dialect: { textOnly: /^/ } },
  [CUSTOM]: { keyVariables: [] },
};

export const TILLER_KEY = 'TILLER_API_KEY';

export function findProvider(name: string): Provider | undefined {
  return Object.hasOwn(PROVIDERS, name) ? PROVIDERS[name] : undefined;
}

export const REMOTE_PROTOCOLS = ['chat', 'responses', 'anthropic', 'gemini', 'ollama'] as const;
export type Protocol = (typeof REMOTE_PROTOCOLS)[number] | 'local';

export const THINKING_LEVELS = ['off', 'low', 'medium', 'high'] as const;
export type Thinking = (typeof THINKING_LEVELS)[number];

/** The tokens of reasoning at each level, for models that take a budget. */
export const THINKING_BUDGETS = { off: 0, low: 2048, medium: 8192, high: 24_576 };

/** US dollars for a million tokens. Cached tokens with no price of their own cost as `input`. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** Where a service departs from its protocol's common form. */
export interface Dialect {
  /** The header that carries the key, if it is not `Authorization: Bearer`. */
  keyHeader?: string;
  /** The field for the output limit, if it is not `max_tokens`. */
  limitField?: string;
  /** The field that sets how much the model reasons, if it is not `reasoning_effort`. */
  thinkingField?: 'thinking' | 'enable_thinking' | 'reasoning' | 'chat_template_kwargs';
  /** Wants its `reasoning_content` back, which other servers refuse. */
  replaysReasoning?: boolean;
  /** Takes only call ids of nine letters and digits, and no user message straight after a tool result. */
  strictHistory?: boolean;
  /** Models that cache a prompt only where it is marked. */
  marksCache?: RegExp;
  /** Models known to take no images. */
  textOnly?: RegExp;
  /** Sends its usage unasked, and has no `stream_options`. */
  sendsUsage?: boolean;
  /** Its usage holds what the request cost. */
  reportsCost?: boolean;
  /** A server that users run themselves: it knows its own window, and on this machine it is free. */
  selfHosted?: boolean;
  /** The window to assume for a model that no catalogue has. */
  safeWindow?: number;
  /** Its `insufficient_quota` is a limit for each minute, not an empty account. */
  quotaIsRate?: boolean;
  /** Its id in the price catalogue. */
  catalogue?: string;
}

/** One model at one address: what `config/` works out, and `model/` connects to. */
export interface Endpoint {
  provider: string;
  protocol: Protocol;
  dialect: Dialect;
  /** Empty for the embedded model's default. */
  name: string;
  baseUrl: string;
  key?: string;
  /** The variable that holds the key, or that should. */
  keyVariable: string;
  proxy?: string;
  contextTokens?: number;
  idleSeconds?: number;
  /** Unset leaves it to the model. */
  thinking?: Thinking;
  /** The provider's word for the level, if the model thinks and takes one. `model/` sets it. */
  effort?: string;
  /** The paths of optional fields that the server has refused, such as `reasoning.summary`. `model/` sets it. */
  omitted?: string[];
  /** From the user's settings. */
  price?: Price;
}

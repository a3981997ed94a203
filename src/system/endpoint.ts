export const REMOTE_PROTOCOLS = ['chat', 'responses', 'anthropic', 'gemini', 'ollama'] as const;
export type Protocol = (typeof REMOTE_PROTOCOLS)[number] | 'local';

export const THINKING_LEVELS = ['off', 'low', 'medium', 'high'] as const;

/** Where a chat-completions server departs from the common form. */
export interface Dialect {
  /** The header that carries the key, if it is not `Authorization: Bearer`. */
  keyHeader?: string;
  /** The field for the output limit, if it is not `max_tokens`. */
  limitField?: string;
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
}

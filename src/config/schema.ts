import * as z from 'zod/mini';
import { REMOTE_PROTOCOLS, THINKING_LEVELS } from '../system/endpoint.ts';
import { holdsCredentials, isHttpAddress, isProxyAddress } from './address.ts';

export const textField = z.string('must be text').check(z.minLength(1, 'must not be empty'));
/** A number may be written in quotes. */
const numeric = (schema: z.ZodMiniNumber) =>
  z.pipe(
    z.transform((value) => (typeof value === 'string' && /^\d*\.?\d+$/.test(value) ? Number(value) : value)),
    schema,
  );
export const integerField = (least: number, most = Number.MAX_SAFE_INTEGER) =>
  numeric(
    z
      .int('must be a whole number')
      .check(z.gte(least, `must be at least ${least}`), z.lte(most, `must be at most ${most}`)),
  );
const seconds = numeric(z.number('must be a number of seconds').check(z.positive('must be above 0')));
const variable = textField.check(
  z.regex(/^[A-Z_][A-Z0-9_]*$/, 'must be the NAME of an environment variable, in capitals'),
);
const address = textField.check(z.refine(isHttpAddress, 'must be an http:// or https:// address'));
const baseUrl = address.check(
  z.refine(
    (value) => !holdsCredentials(value),
    'must not hold a key or a password: put that in an environment variable',
  ),
);
const rules = z.optional(z.array(textField, 'must be a list'));
const dollars = numeric(z.number('must be US dollars for a million tokens').check(z.gte(0, 'must not be negative')));
const price = z.strictObject(
  { input: dollars, output: dollars, cache_read: z.optional(dollars), cache_write: z.optional(dollars) },
  'must be a map with input and output',
);
const provider = z.strictObject(
  {
    base_url: baseUrl,
    api_key_env: z.optional(variable),
    protocol: z.optional(z.enum(REMOTE_PROTOCOLS, `must be one of ${REMOTE_PROTOCOLS.join(', ')}`)),
    model: z.optional(textField),
    context_tokens: z.optional(integerField(512)),
    price: z.optional(price),
  },
  'must be a map with a base_url',
);
export const booleanField = z.boolean('must be true or false');
const duration = z.union(
  [seconds, z.string().check(z.regex(/^(?=.*[1-9])\d+(\.\d+)? ?(ms|s|m|h)?$/, 'must be seconds, or like 90s or 5m'))],
  'must be seconds, or like 90s or 5m',
);
const budget = z.partial(
  z.strictObject(
    { usd: numeric(z.number('must be US dollars').check(z.gte(0, 'must not be negative'))), tokens: integerField(0) },
    'must be a map with usd or tokens',
  ),
);
const rateLimit = z.partial(
  z.strictObject({ rpm: integerField(1), tpm: integerField(1) }, 'must be a map with rpm or tpm'),
);

/** What a pipeline's step, its role or `global` may set. The nearest wins, except that every budget holds. */
export const tuning = {
  max_tokens: integerField(1),
  timeout: duration,
  max_concurrency: integerField(1, 1000),
  fail_fast: booleanField,
  context_window: z.union([integerField(0), z.literal('full')], 'must be a number of steps, or full'),
  budget,
};

export const globalSchema = z.partial(
  z.strictObject(
    {
      model: textField,
      fast_model: textField,
      embedding_model: textField,
      provider: textField,
      base_url: baseUrl,
      api_key_env: variable,
      proxy: textField.check(z.refine(isProxyAddress, 'must be an http://, https:// or socks5:// address')),
      mode: z.enum(['ask', 'auto', 'contained', 'plan', 'yes'], 'must be ask, auto, contained, plan or yes'),
      system_prompt: textField,
      temperature: numeric(z.number('must be a number').check(z.gte(0, 'must be 0 to 2'), z.lte(2, 'must be 0 to 2'))),
      ...tuning,
      rate_limits: z.record(z.string(), rateLimit, 'must be a map of limits by model'),
      context_tokens: integerField(512),
      thinking: z.enum(THINKING_LEVELS, `must be one of ${THINKING_LEVELS.join(', ')}`),
      price,
      max_steps: integerField(1),
      retries: integerField(0),
      idle_timeout: seconds,
      command_timeout: seconds,
      undo_max_files: integerField(1),
      undo_max_mb: integerField(1),
      undo_store_mb: integerField(1),
      undo_days: integerField(1),
      shell_history: booleanField,
      sessions_dir: textField,
      output_dir: textField,
      log_level: z.enum(['debug', 'info', 'warn', 'error'], 'must be debug, info, warn or error'),
    },
    'must be a map of settings',
  ),
);

const listOf = <Item extends z.ZodMiniType>(item: Item) => z.array(item, 'must be a list');
const host = textField.check(
  z.regex(
    /^(\*|(\*\.)?[\w.-]+|[\da-f:]*:[\da-f:]*:[\da-f:]*)$/i,
    'must be a name such as example.com or *.example.com, or an address',
  ),
);
const sandbox = z.partial(
  z.strictObject(
    {
      hosts: listOf(host),
      ports: listOf(integerField(1, 65_535)),
      writable: listOf(textField),
      secrets: listOf(textField),
    },
    'must be a map with hosts, ports, writable or secrets',
  ),
);

function isPattern(text: string): boolean {
  try {
    return !!new RegExp(text);
  } catch {
    return false;
  }
}
const hookList = listOf(
  z.strictObject(
    {
      match: z.optional(textField.check(z.refine(isPattern, 'must be a regular expression, such as write|edit'))),
      run: textField,
      timeout: z.optional(seconds),
    },
    'must be a map with run',
  ),
);
export const hooksSchema = z.partial(
  z.strictObject(
    { before_tool: hookList, after_tool: hookList, turn_end: hookList },
    'must be a map with before_tool, after_tool or turn_end',
  ),
);

export const fileSchema = z.partial(
  z.strictObject(
    {
      global: z.nullable(globalSchema),
      providers: z.record(z.string(), provider, 'must be a map of providers by name'),
      rules: z.nullable(z.strictObject({ allow: rules, ask: rules, refuse: rules }, 'must be a map of lists')),
      sandbox: z.nullable(sandbox),
      hooks: z.nullable(hooksSchema),
      // A pipeline's sections. Other commands pass over them, so that they work in a pipeline's folder.
      vars: z.unknown(),
      tools: z.record(z.string(), z.unknown(), 'must be a map of tools by name'),
      roles: z.unknown(),
      pipeline: z.unknown(),
    },
    'must be a map, such as `global:` with settings below it',
  ),
);

export type Global = z.infer<typeof globalSchema>;
export type SettingsFile = z.infer<typeof fileSchema>;

export const SETTING_NAMES = Object.keys(globalSchema.shape) as (keyof Global)[];

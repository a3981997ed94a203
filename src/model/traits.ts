// What each model takes: its thinking levels, a temperature, and how many tokens. The facts are pi-ai's catalogue.
import type { Endpoint, Thinking } from '../system/endpoint.ts';

const LEVELS = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
type Level = (typeof LEVELS)[number];

/** The fields of a catalogue entry that are read. scripts/patches.mjs leaves the others out of the bundle. */
export interface Traits {
  reasoning?: boolean;
  contextWindow?: number;
  /** The provider's word for each level, or null if the model lacks it. */
  thinkingLevelMap?: Partial<Record<Level, string | null>>;
  compat?: { supportsTemperature?: boolean; supportsReasoningEffort?: boolean; thinkingFormat?: string };
}

const openai = async (): Promise<object> =>
  (await import('@earendil-works/pi-ai/providers/openai.models')).OPENAI_MODELS;

/** By Tiller's name for the provider. Each is a part of its own in the bundle. */
const CATALOGUES = new Map<string, () => Promise<object>>(
  Object.entries({
    openai,
    azure: openai,
    anthropic: async () => (await import('@earendil-works/pi-ai/providers/anthropic.models')).ANTHROPIC_MODELS,
    google: async () => (await import('@earendil-works/pi-ai/providers/google.models')).GOOGLE_MODELS,
    deepseek: async () => (await import('@earendil-works/pi-ai/providers/deepseek.models')).DEEPSEEK_MODELS,
    openrouter: async () => (await import('@earendil-works/pi-ai/providers/openrouter.models')).OPENROUTER_MODELS,
    qwen: async () =>
      (await import('@earendil-works/pi-ai/providers/qwen-token-plan-cn.models')).QWEN_TOKEN_PLAN_CN_MODELS,
    moonshot: async () => (await import('@earendil-works/pi-ai/providers/moonshotai.models')).MOONSHOTAI_MODELS,
    zhipu: async () => (await import('@earendil-works/pi-ai/providers/zai.models')).ZAI_MODELS,
    groq: async () => (await import('@earendil-works/pi-ai/providers/groq.models')).GROQ_MODELS,
    mistral: async () => (await import('@earendil-works/pi-ai/providers/mistral.models')).MISTRAL_MODELS,
    xai: async () => (await import('@earendil-works/pi-ai/providers/xai.models')).XAI_MODELS,
  }),
);

const ALWAYS_THINKS: Traits = { thinkingLevelMap: { off: null } };
const THINKS_A_LITTLE: Traits = { thinkingLevelMap: { off: null, minimal: 'minimal' } };

/** What the catalogue leaves out, such as older models, by `provider/name`. Its own entry goes over these. */
const GAPS: [RegExp, Traits][] = [
  [/gpt-oss|^(openai|azure)\/(o\d|.*codex)|^google\/gemini-(?![12])/, ALWAYS_THINKS],
  [/^(openai|azure)\/gpt-5(-(?!codex)|$)|^google\/gemini-2\.5-pro/, THINKS_A_LITTLE],
  [/^(openai|azure)\/gpt-[34]|^google\/gemini-(1|2\.0)|^moonshot\/moonshot-v1|^groq\/llama/, { reasoning: false }],
  [/^deepseek\//, { thinkingLevelMap: { medium: null } }],
  [/^(moonshot|zhipu|qwen)\//, { compat: { supportsReasoningEffort: false } }],
  [/^moonshot\/kimi-k(2\.[5-9]|[3-9])/, { compat: { supportsTemperature: false } }],
];

export async function traitsOf({ provider, name }: Endpoint): Promise<Traits> {
  const models = ((await CATALOGUES.get(provider)?.()) ?? {}) as Record<string, Traits>;
  const listed = [name, name.replace(/-\d{4}-?\d\d-?\d\d$/, '')].find((id) => Object.hasOwn(models, id));
  const known = GAPS.flatMap(([pattern, traits]) => (pattern.test(`${provider}/${name}`) ? traits : []));
  const entry = listed === undefined ? undefined : models[listed];
  // The catalogue says so where a model takes no level.
  if (entry) known.push({ compat: { supportsReasoningEffort: true } }, entry);
  return Object.assign({}, ...known, { compat: Object.assign({}, ...known.map(({ compat }) => compat)) });
}

/** Of two levels as near, the higher. A model that was asked to think is never told not to. */
function nearestLevel(wanted: Thinking, { thinkingLevelMap: words = {} }: Traits): Level {
  const isUsual = (level: Level): boolean => ['low', 'medium', 'high', wanted].includes(level);
  const taken = LEVELS.filter((level) =>
    isUsual(level) ? words[level] !== null : level !== 'off' && Boolean(words[level]),
  );
  const distance = (level: Level): number => Math.abs(LEVELS.indexOf(level) - LEVELS.indexOf(wanted) - 0.1);
  return taken.sort((a, b) => distance(a) - distance(b))[0] ?? wanted;
}

/** The endpoint with the nearest thinking level that its model takes, and a notice if that is not the one asked for. */
export function fitThinking(endpoint: Endpoint, traits: Traits): { endpoint: Endpoint; notice?: string } {
  const { thinking: wanted, name, dialect } = endpoint;
  if (!wanted) return { endpoint };
  if (traits.reasoning === false) {
    const notice = wanted === 'off' ? undefined : `${name} can't reason, so no thinking level is sent.`;
    return { endpoint: { ...endpoint, thinking: undefined }, notice };
  }
  const level = nearestLevel(wanted, traits);
  const thinking =
    ({ minimal: 'low', xhigh: 'high', max: 'high' } as Record<string, Thinking>)[level] ?? (level as Thinking);
  const graded = traits.compat?.supportsReasoningEffort !== false;
  const effort = graded && level !== 'off' ? (traits.thinkingLevelMap?.[level] ?? level) : undefined;
  const thinkingField = traits.compat?.thinkingFormat === 'openai' ? undefined : dialect.thinkingField;
  const fitted = { ...endpoint, thinking, effort, dialect: { ...dialect, thinkingField } };
  if (thinkingField === 'thinking' && !graded && level !== 'off') {
    return { endpoint: fitted, notice: `${name} has no thinking level "${wanted}": its thinking is simply on.` };
  }
  const notice = `${name} has no thinking level "${wanted}", so the nearest, "${level}", is used.`;
  return { endpoint: fitted, notice: level === wanted ? undefined : notice };
}

// A request that a server refused, changed so that it may be taken. Each change can be made only once.
import type { Endpoint } from '../system/endpoint.ts';
import { asksAboutImage, imagesOf, withoutImages } from './images.ts';
import { unsigned } from './replay.ts';
import type { Message, ModelError, ModelRequest, Refusal } from './types.ts';

export interface Attempt {
  endpoint: Endpoint;
  request: ModelRequest;
  /** What the user is told of the change. */
  notice?: string;
}

/** The fields that a request can do without, by their path in any protocol's body, and the words that name each. */
const OPTIONAL_FIELDS: [path: string, named: RegExp][] = [
  ['stream_options', /stream_options|include_usage/],
  ['temperature', /temperature/i],
  ['generationConfig.temperature', /temperature/i],
  ['reasoning.summary', /reasoning.summar/i],
  ['include', /['"`]include\b|encrypted.content/i],
  ['reasoning_effort', /reasoning.?effort/i],
  ['thinking_budget', /thinking.budget/i],
  ['chat_template_kwargs', /chat_template_kwargs|enable_thinking/],
  ['enable_thinking', /\b(enable_)?thinking\b/i],
  ['output_config', /output_config|\beffort\b/i],
  ['reasoning', /\breasoning\b|\beffort\b/i],
  ['thinking', /\bthinking\b|budget_tokens/i],
  ['think', /\bthink(ing)?\b/i],
  ['generationConfig.thinkingConfig', /thinking|thoughts|budget/i],
  ['reasoning_effort', /\b(reasoning|thinking|effort)\b/i],
];

const isSigned = (message: Message): boolean =>
  message.role === 'assistant' && message.parts.some((part) => part.opaque);

const isInvalid = ({ status }: Refusal): boolean => status === 400 || status === 422;

/** Otherwise one old image or stale signature would fail every later turn. */
function withoutStale({ endpoint, request }: Attempt, refusal: Refusal): Attempt | undefined {
  const { messages } = request;
  const hasOldImages = messages.some((one) => imagesOf(one).length) && !asksAboutImage(messages);
  if (hasOldImages && /image|vision|multimodal/i.test(refusal.said)) {
    return { endpoint, request: { ...request, messages: withoutImages(messages) } };
  }
  if (!isInvalid(refusal) || !/signature|encrypted|thinking/i.test(refusal.said) || !messages.some(isSigned)) return;
  const plain = messages.map((one) => (one.role === 'assistant' ? unsigned(one) : one));
  return { endpoint, request: { ...request, messages: plain } };
}

function withoutField({ endpoint, request }: Attempt, refusal: Refusal): Attempt | undefined {
  const wasSent = (path: string): boolean =>
    path.split('.').reduce<unknown>((value, key) => Object(value)[key], refusal.sent) !== undefined;
  const [path] = OPTIONAL_FIELDS.find(([field, named]) => wasSent(field) && named.test(refusal.said)) ?? [];
  if (!path || !isInvalid(refusal)) return undefined;
  return {
    endpoint: { ...endpoint, omitted: [...(endpoint.omitted ?? []), path] },
    request,
    notice: `${endpoint.name} refused the field "${path}", so requests go without it.`,
  };
}

/** The output limit may guard a budget, so it is never dropped: it goes by its newer name. */
function withLimitRenamed({ endpoint, request }: Attempt, { said, sent }: Refusal): Attempt | undefined {
  if (endpoint.protocol !== 'chat' || sent?.max_tokens === undefined || !said.includes('max_completion_tokens')) return;
  return { endpoint: { ...endpoint, dialect: { ...endpoint.dialect, limitField: 'max_completion_tokens' } }, request };
}

/** The limit that an error offers: what a small balance can pay for, or the most that the model writes. */
function offeredLimit(refusal: Refusal, asked: number | undefined): number | undefined {
  if (refusal.status === 402) return Number(/can only afford (\d+)/.exec(refusal.said)?.[1]) || undefined;
  if (!asked || !isInvalid(refusal) || !/max_?(completion_|output_?)?tokens/i.test(refusal.said)) return undefined;
  const numbers = (refusal.said.match(/(?<![\w.-])\d{4,}(?![\w-])/g) ?? []).map(Number);
  return Math.max(0, ...numbers.filter((number) => number < asked)) || undefined;
}

/** With no limit, OpenRouter wants a balance that covers the longest reply that the model can write. */
function withOfferedLimit({ endpoint, request }: Attempt, refusal: Refusal, first: ModelRequest): Attempt | undefined {
  const maxTokens = offeredLimit(refusal, request.maxTokens);
  if (!maxTokens || request.maxTokens !== first.maxTokens || maxTokens >= (request.maxTokens ?? Infinity)) return;
  const cause = refusal.status === 402 ? `The balance at ${endpoint.provider} covers` : `${endpoint.name} writes`;
  const notice = `${cause} at most ${maxTokens} tokens, so the reply is limited to that.`;
  return { endpoint, request: { ...request, maxTokens }, notice };
}

/** Many servers that people reach as `openai` or `azure` have chat completions alone, for all models or for some. */
function overChat({ endpoint, request }: Attempt, { status, said }: Refusal): Attempt | undefined {
  if (endpoint.protocol !== 'responses' || new URL(endpoint.baseUrl).host === 'api.openai.com') return undefined;
  const unsupported =
    /(not |un)supported|not support|enabled only/i.test(said) && /responses|operation|^\W*model\b/i.test(said);
  if (![404, 405, 501].includes(status) && !(status === 400 && unsupported)) return undefined;
  return { endpoint: { ...endpoint, protocol: 'chat' }, request };
}

function withoutSchema({ endpoint, request }: Attempt, refusal: Refusal): Attempt | undefined {
  return request.schema && isInvalid(refusal) ? { endpoint, request: { ...request, schema: undefined } } : undefined;
}

/** What to try after `error`, if anything. `first` is the request as the caller made it. */
export function mend(tried: Attempt, { refusal, kind }: ModelError, first: ModelRequest): Attempt | undefined {
  if (!refusal || kind === 'overflow') return undefined;
  for (const change of [withoutStale, withoutField, withLimitRenamed, withOfferedLimit, overChat, withoutSchema]) {
    const next = change(tried, refusal, first);
    if (next) return next;
  }
  return undefined;
}

import type { IncomingHttpHeaders } from 'node:http';
import type { Endpoint } from '../system/endpoint.ts';
import { type FinishReason, ModelError } from './types.ts';

const OVERFLOW = new RegExp(
  [
    'context[_ ]length[_ ]exceeded|exceed_context_size|request_too_large',
    '(exceeds|longer than|greater than) the (available )?context (window|length|size)',
    'maximum (context|prompt) length is|(prompt|input) (is )?too long|too large for model with',
    'input token count.*exceeds the maximum|reduce the length of the messages',
    'range of input length|exceed(s|ed) (the )?(\\w+ ){0,2}(input length|token limit)|prompt exceeds',
  ].join('|'),
  'i',
);
const WINDOW =
  /(?:"n_ctx\\?":\s*|maximum (?:context|prompt) length is |tokens > |input length should be \[\d+, ?|token limit: )(\d+)/;
/** Matches error codes, since Gemini's message for a per-minute limit is the same as OpenAI's for an empty account. */
const NO_CREDIT =
  /insufficient_(quota|balance)|exceeded_current_quota_error|billing_|Arrearage|PerDay|credit balance is too low/;
/** A limit that passes by itself, whatever its code. DashScope's has the code of an empty account, and links to this page. */
const SHORT_LIMIT = /error-code#token-limit|Throttling\.|per.?min|\b[TR]PM\b/i;
/** The status that goes with an error which arrived inside a 200. */
const STATUS_BY_TYPE: [RegExp, number][] = [
  [/rate_limit|RESOURCE_EXHAUSTED/, 429],
  [/authentication_error|invalid_api_key|UNAUTHENTICATED/, 401],
  [/invalid_request|invalid_prompt|INVALID_ARGUMENT/, 400],
];

interface ErrorBody {
  error?: ErrorBody | string;
  message?: unknown;
  msg?: unknown;
  detail?: unknown;
  code?: unknown;
  param?: unknown;
}

function parseBody(body: string): { message: string; code?: unknown; param?: unknown } {
  try {
    const parsed: ErrorBody = [JSON.parse(body)].flat()[0];
    const error = parsed.error ?? parsed;
    if (typeof error === 'string') return { message: error };
    const message = error.message ?? error.msg ?? error.detail ?? error;
    const { code, param } = error;
    return { message: typeof message === 'string' ? message : JSON.stringify(message), code, param };
  } catch {
    return { message: body.replace(/<[^>]*>/g, ' ') };
  }
}

function requestedWait(headers: IncomingHttpHeaders, body: string): number | undefined {
  const header = headers['retry-after'] ?? '';
  const waits = [
    Number.parseFloat(String(headers['retry-after-ms'])),
    /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

/** A server's error, in one form for all protocols. */
interface ErrorReply {
  /** The HTTP status, or the one that the error's body implies. */
  code: number;
  body: string;
  /** The server's message, shortened and without the key. */
  message: string;
  /** The status and the message, to end a sentence with. */
  detail: string;
  /** The field that the server blames, if it names one. */
  param: unknown;
  waitMs: number | undefined;
}

function readError(
  { key }: Endpoint,
  status: number | undefined,
  body: string,
  headers: IncomingHttpHeaders,
): ErrorReply {
  const parsed = parseBody(body);
  const masked = key ? parsed.message.replaceAll(key, '[key]') : parsed.message;
  const message = masked.replace(/\s+/g, ' ').trim().slice(0, 400);
  const numericCode = Number(parsed.code) >= 400 && Number(parsed.code) < 600 ? Number(parsed.code) : undefined;
  const code = status ?? numericCode ?? STATUS_BY_TYPE.find(([type]) => type.test(body))?.[1] ?? 500;
  const detail = `${status ? ` (${status})` : ''}${message ? `: ${message}` : '.'}`;
  return { code, body, message, detail, param: parsed.param, waitMs: requestedWait(headers, body) };
}

function accountFailure(
  endpoint: Endpoint,
  host: string,
  { code, body, detail, waitMs }: ErrorReply,
): ModelError | undefined {
  if (code === 401 || /API_KEY_INVALID/.test(body)) {
    const problem = endpoint.key ? `refused the key in ${endpoint.keyVariable}` : 'needs a key';
    return new ModelError('fatal', `${host} ${problem} (${code}).`, `Set ${endpoint.keyVariable} to a valid key.`);
  }
  const isRate = endpoint.dialect.quotaIsRate || SHORT_LIMIT.test(body);
  if (code === 429 && isRate && !/PerDay|Arrearage|free (allocated|tier).*(exceeded|exhausted)/i.test(body))
    return undefined;
  if (!NO_CREDIT.test(body) && (code !== 402 || waitMs !== undefined)) return undefined;
  const hint = 'Add credit or wait for the quota to renew, or choose another model with -m.';
  return new ModelError('fatal', `The balance or quota at ${host} is used up${detail}`, hint);
}

/** The request is too long for the model, or uses a feature that the model lacks. */
function requestFailure(
  model: string,
  host: string,
  { code, body, message, detail }: ErrorReply,
): ModelError | undefined {
  if (code !== 429 && (OVERFLOW.test(body) || code === 413 || (code === 400 && !body))) {
    const hint = 'Send less, or start a fresh session with --new.';
    const overflow = new ModelError('overflow', `The conversation is too long for ${model}${detail}`, hint);
    overflow.contextTokens = Number(WINDOW.exec(body)?.[1]) || undefined;
    return overflow;
  }
  if (!/not support(ed)? (tools|image)|image input is not supported/i.test(message)) return undefined;
  const hint = `Choose another model with -m${/tools/.test(message) ? ', or use `tiller ask --no-tools`' : ''}.`;
  return new ModelError('fatal', `${host} answered with an error${detail}`, hint);
}

function otherFailure(
  host: string,
  { code, body, detail, waitMs }: ErrorReply,
  headers: IncomingHttpHeaders,
): ModelError {
  const advice = headers['x-should-retry'];
  const retryable = [402, 408, 409, 429].includes(code) || code >= 500 || /tool_use_failed/.test(body);
  const kind = (advice ? advice === 'true' : retryable) ? 'transient' : 'fatal';
  if (code === 429)
    return new ModelError(kind, `${host} has reached its rate limit${detail}`, 'Try again in a while.', waitMs);
  const hint = code === 404 ? "Check the model's name, and the base URL, which usually ends in /v1." : undefined;
  return new ModelError(kind, `${host} answered with an error${detail}`, hint, waitMs);
}

/** Puts a server's error in the user's terms. `status` is undefined for one that arrived inside a stream. */
export function serverFailure(
  endpoint: Endpoint,
  status: number | undefined,
  body: string,
  headers: IncomingHttpHeaders = {},
): ModelError {
  const { host } = new URL(endpoint.baseUrl);
  const reply = readError(endpoint, status, body, headers);
  const error =
    accountFailure(endpoint, host, reply) ??
    requestFailure(endpoint.name, host, reply) ??
    otherFailure(host, reply, headers);
  const said = typeof reply.param === 'string' ? `${reply.message} '${reply.param}'` : reply.message;
  return Object.assign(error, { httpStatus: status, refusal: { status: reply.code, said } });
}

/** The server called the request invalid, and Tiller found no cause that it knows. It may be too long. */
export function isUnexplained({ kind, refusal, hint }: ModelError): boolean {
  return kind === 'fatal' && !hint && (refusal?.status === 400 || refusal?.status === 422);
}

/** The words of all protocols and servers for the ways in which a reply may rightly end. */
const ENDINGS: [RegExp, FinishReason][] = [
  [/^(stop(_sequence)?|end(_turn)?|eos(_token)?|completed?|tool_(calls?|use)|function_call)$/i, 'stop'],
  [/^((model_)?length|max_(output_)?tokens|model_context_window_exceeded)$/i, 'length'],
  [/^(content_filter|sensitive|refusal|safety)$/i, 'refused'],
];

/** Throws unless the reason is known to be no failure. Some gateways send none. */
export function readFinishReason({ provider, name }: Endpoint, raw: string | undefined): FinishReason {
  const reason = raw ? ENDINGS.find(([words]) => words.test(raw))?.[1] : 'stop';
  if (reason) return reason;
  throw new ModelError(
    'transient',
    `${provider}/${name} stopped without finishing its reply (${String(raw).slice(0, 80)}).`,
  );
}

/** The error that a body or an event holds although its status is 200, in any server's form. */
function errorIn(event: object): unknown {
  const { error, choices, response, base_resp, type, object, message, msg, detail } = Object(event);
  const nested = error || choices?.[0]?.error || response?.error;
  if (nested) return nested;
  if (base_resp?.status_code) return { message: base_resp.status_msg };
  const onlyMessage = !choices && !type && typeof (message ?? msg ?? detail) === 'string';
  return onlyMessage || [type, object].includes('error') || type === 'response.failed' ? event : undefined;
}

/** Like `parseReply`, for one event of a reply. It throws the error that the event holds, if any. */
export function parseEvent<Event extends object>(endpoint: Endpoint, data: string): Event {
  const event = parseReply<Event>(endpoint, data);
  const error = errorIn(Array.isArray(event) ? event[0] : event);
  if (error) throw serverFailure(endpoint, undefined, JSON.stringify({ error }));
  return event;
}

export function isUnknownModel({ httpStatus: status, message }: ModelError): boolean {
  if (status === 404) return /\bmodels?\b|deployment/i.test(message);
  return status === 400 && /(invalid|unknown|valid) model|model\b.*\bnot (exist|found)/i.test(message);
}

/** Parses a server's JSON. Anything else, such as a web page, most likely means a wrong base URL. */
export function parseReply<Reply>(endpoint: Endpoint, data: string): Reply {
  try {
    return JSON.parse(data) ?? {};
  } catch {
    const hint = 'Check the base URL, which usually ends in /v1.';
    throw new ModelError('fatal', `${endpoint.baseUrl} sent a reply that is not a model's.`, hint);
  }
}

export function cutOff(endpoint: Endpoint): ModelError {
  return new ModelError('transient', `The reply from ${new URL(endpoint.baseUrl).host} was cut off before its end.`);
}

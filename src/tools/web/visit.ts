import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import sniffEncoding from 'html-encoding-sniffer';
import { passCall } from '../../gate/call.ts';
import { describeRefusal } from '../../gate/decide.ts';
import type { Gate } from '../../gate/types.ts';
import { matchingRule } from '../../review/rules.ts';
import { looksPrivate } from '../../system/addresses.ts';
import { errorCode } from '../../system/errors.ts';
import { formatBytes } from '../../system/text.ts';
import { type ConnectionOptions, open, type WebRequest } from './connection.ts';

const MAX_REDIRECTS = 5;
const MAX_BYTES = 5_000_000;
const DEFAULT_SECONDS = 30;
/** The only headers that follow a redirect to another origin, so that no key does. */
const PUBLIC_HEADERS = ['accept', 'accept-encoding'];

export interface VisitOptions extends ConnectionOptions {
  /** The tool's name, with which its rules begin. */
  name: string;
  /** Seconds for the whole visit, less the time that the user takes to answer. */
  timeout?: number;
  /** The origin that the settings name, if they name one. */
  home?: string;
  /** Whether a rule may name the method after the host. */
  byMethod?: boolean;
}

export interface WebResponse {
  /** Where the redirects ended. */
  url: URL;
  status: number;
  contentType: string;
  bytes: Buffer;
  /** Why `bytes` is only the start of the body. */
  cut?: string;
}

async function approve(request: WebRequest, visitor: VisitOptions, gate: Gate, signal: AbortSignal): Promise<void> {
  const { url, method, body } = request;
  const words = [visitor.name, url.host, ...(visitor.byMethod ? [method] : [])];
  const local = looksPrivate(url) && url.origin !== visitor.home;
  const reason = local ? 'reaches a private address' : 'sends a web request';
  // A rule for the whole tool is meant for the web. A private host needs a rule that names it.
  const namesHost = gate.rules.allow.some(
    (rule) => matchingRule([rule], [words]) && !matchingRule([rule], [[visitor.name]]),
  );
  const rules = local && !namesHost ? { ...gate.rules, ask: [`"${visitor.name}"`] } : gate.rules;
  const detail = `${method} ${url.href}${body ? `\n${body}` : ''}`;
  const onlyReads = !visitor.byMethod || method === 'GET' || method === 'HEAD';
  const refusal = await passCall({ ...gate, rules }, { words, detail, reason, onlyReads }, signal);
  if (refusal) throw new Error(`${url.host}: ${describeRefusal(refusal)}`);
}

function redirected(from: WebRequest, status: number, location: string): WebRequest {
  const url = new URL(location, from.url);
  const repeats = status > 306 || from.method === 'HEAD' || (status < 303 && from.method !== 'POST');
  const next = repeats ? { ...from, url } : { url, method: 'GET', headers: from.headers };
  if (url.origin === from.url.origin) return next;
  if (!/^https?:$/.test(url.protocol)) throw new Error(`Refused: a redirect to a ${url.protocol} address.`);
  if (looksPrivate(url) && !looksPrivate(from.url)) {
    throw new Error(`Refused: ${from.url.host} redirects to ${url.host}, a private address.`);
  }
  if (!/^(GET|HEAD)$/.test(next.method)) {
    throw new Error(`${from.url.origin} redirects to ${url.origin}, where the ${next.method} was not sent.`);
  }
  const headers = Object.entries(from.headers).filter(([name]) => PUBLIC_HEADERS.includes(name));
  return { url, method: next.method, headers: Object.fromEntries(headers) };
}

function unpacked(response: IncomingMessage): Readable {
  const packing = response.headers['content-encoding'] ?? '';
  if (!/^(gzip|deflate|br)$/i.test(packing)) return response;
  return pipeline(response, /^br$/i.test(packing) ? createBrotliDecompress() : createUnzip(), () => {});
}

/** As much of the body as comes within the limits. The limit on size counts unpacked bytes. */
async function readBody(response: IncomingMessage, late: AbortSignal): Promise<Pick<WebResponse, 'bytes' | 'cut'>> {
  const chunks: Buffer[] = [];
  let size = 0;
  let cut: string | undefined;
  try {
    for await (const chunk of unpacked(response)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size <= MAX_BYTES) continue;
      cut = `it is over ${formatBytes(MAX_BYTES)}`;
      break;
    }
  } catch (error) {
    cut = `it broke off (${errorCode(error)})`;
  }
  if (late.aborted) cut = 'it did not end in time';
  return { bytes: Buffer.concat(chunks, Math.min(size, MAX_BYTES)), cut };
}

/** Sends a request and follows its redirects. Each host is approved before anything goes to it, even a name lookup. */
export async function visit(
  first: WebRequest,
  visitor: VisitOptions,
  gate: Gate,
  signal: AbortSignal,
): Promise<WebResponse> {
  const seconds = visitor.timeout ?? DEFAULT_SECONDS;
  const approved = new Set<string>();
  let leftMs = seconds * 1000;
  let request: WebRequest = { ...first, headers: { 'accept-encoding': 'gzip, br', ...first.headers } };
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const { url } = request;
    if (!approved.has(url.host)) await approve(request, visitor, gate, signal);
    approved.add(url.host);

    const started = Date.now();
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(new Error(`${url.host} did not answer in ${seconds} s.`)), leftMs);
    try {
      const route = { ...visitor, private: visitor.private && url.origin === visitor.home };
      const response = await open(request, route, AbortSignal.any([signal, late.signal]));
      const { statusCode: status = 0, headers } = response;
      if (status < 300 || status > 399 || !headers.location) {
        const body = await readBody(response, late.signal);
        signal.throwIfAborted();
        return { url, status, contentType: headers['content-type'] ?? '', ...body };
      }
      response.destroy();
      request = redirected(request, status, headers.location);
    } finally {
      clearTimeout(timer);
      leftMs = Math.max(1, leftMs - (Date.now() - started));
    }
  }
  throw new Error(`${first.url.host} redirects more than ${MAX_REDIRECTS} times.`);
}

export function responseText({ bytes, contentType }: WebResponse): string {
  const transportLayerEncodingLabel = /charset="?([\w-]+)/i.exec(contentType)?.[1];
  const decoder = new TextDecoder(sniffEncoding(bytes, { transportLayerEncodingLabel, defaultEncoding: 'UTF-8' }));
  // Unless it streams, Node reads windows-1252 as Latin-1, and so loses quotation marks, dashes and the euro sign.
  return decoder.decode(bytes, { stream: true });
}

// Questions to the Hugging Face hub, or to the mirror that HF_ENDPOINT names.
import type { IncomingMessage } from 'node:http';
import { posix } from 'node:path';
import * as z from 'zod/mini';
import { TillerError, UsageError } from '../../system/errors.ts';
import { type HttpRequest, readText, sendRequest } from '../transport.ts';
import { ModelError } from '../types.ts';
import { isCheckpointFile, isWeightsFile } from './import/layout.ts';

/** The hub records a SHA-256 for a large file, and only Git's hash for a small one. */
export type HubFile = { path: string; bytes: number } & ({ sha256: string } | { gitSha1: string });

/** One GGUF file, or the files of a checkpoint. */
export interface HubModel {
  repository: string;
  revision: string;
  files: HubFile[];
}

export interface HubOptions {
  proxy?: string;
  signal: AbortSignal;
}

/** The hub is there, and will not serve this. */
export class HubRefusal extends TillerError {}

const DEFAULT_TIMEOUT_SECONDS = 60;
const MAX_JSON_CHARACTERS = 8_000_000;
const REFUSALS = [401, 403, 404, 410, 451];

function endpoint(): string {
  const address = process.env.HF_ENDPOINT || 'https://huggingface.co';
  if (!/^https?:\/\//.test(address) || !URL.canParse(address)) {
    throw new UsageError('HF_ENDPOINT is not an http:// or https:// address.');
  }
  return address.replace(/\/+$/, '');
}

export const hubName = (): string => new URL(endpoint()).host;

const escapePath = (path: string): string => path.split('/').map(encodeURIComponent).join('/');

async function ask(
  repository: string,
  route: string,
  timeoutVariable: string,
  request: HubOptions & Pick<HttpRequest, 'method' | 'headers'>,
): Promise<IncomingMessage> {
  const seconds = Number(process.env[timeoutVariable]);
  const token = process.env.HF_TOKEN?.trim();
  const response = await sendRequest({
    ...request,
    url: `${endpoint()}/${route}`,
    // The transport drops the token when the hub redirects to a storage host.
    headers: { ...request.headers, ...(token && { authorization: `Bearer ${token}` }) },
    idleMs: 1000 * (seconds > 0 ? seconds : DEFAULT_TIMEOUT_SECONDS),
  }).catch((error) => {
    if (!(error instanceof ModelError)) throw error;
    const hint = `The model comes from there. Check the network, set HF_ENDPOINT to a mirror, or raise ${timeoutVariable}.`;
    throw new ModelError(error.kind, error.message, error.hint?.includes('CA_CERTS') ? error.hint : hint);
  });
  const status = response.statusCode ?? 0;
  if (status === 200 || status === 206) return response;
  response.destroy();
  if (REFUSALS.includes(status)) {
    throw new HubRefusal(
      `${hubName()} does not serve ${repository} (HTTP ${status}).`,
      'Check the name. A private or gated model needs HF_TOKEN, and HF_ENDPOINT names a mirror.',
    );
  }
  const kind = status === 429 || status >= 500 ? 'transient' : 'fatal';
  throw new ModelError(kind, `${hubName()} answered HTTP ${status} for ${repository}.`, 'Try again later.');
}

const fileRoute = (model: HubModel, path: string): string =>
  `${model.repository}/resolve/${model.revision}/${escapePath(path)}`;

async function askJson<T>(repository: string, route: string, shape: z.ZodMiniType<T>, options: HubOptions): Promise<T> {
  const response = await ask(repository, route, 'HF_HUB_ETAG_TIMEOUT', options);
  const text = await readText(response, MAX_JSON_CHARACTERS, options.signal);
  try {
    return shape.parse(JSON.parse(text));
  } catch {
    throw new TillerError(`${hubName()} sent an unreadable answer about ${repository}.`, 'Check HF_ENDPOINT.');
  }
}

export function readConfig(model: HubModel, options: HubOptions): Promise<unknown> {
  return askJson(model.repository, fileRoute(model, 'config.json'), z.unknown(), options);
}

/** Throws a `HubRefusal` unless the weights can be had. A gated model lists its files, but withholds them. */
export async function checkAccess(model: HubModel, options: HubOptions): Promise<void> {
  const largest = model.files.reduce((a, b) => (b.bytes > a.bytes ? b : a));
  const route = fileRoute(model, largest.path);
  (await ask(model.repository, route, 'HF_HUB_ETAG_TIMEOUT', { ...options, method: 'HEAD' })).resume();
}

/** The file from byte `from` on (status 206), or all of it (200). */
export function openFile(model: HubModel, file: HubFile, from: number, options: HubOptions): Promise<IncomingMessage> {
  const headers = from > 0 ? { range: `bytes=${from}-` } : undefined;
  return ask(model.repository, fileRoute(model, file.path), 'HF_HUB_DOWNLOAD_TIMEOUT', { ...options, headers });
}

function chooseFiles(repository: string, files: HubFile[], wanted: string | undefined): HubFile[] {
  if (!wanted && files.some(({ path }) => isWeightsFile(path)) && files.some(({ path }) => path === 'config.json')) {
    return files.filter(({ path }) => isCheckpointFile(path));
  }
  const whole = files.filter(({ path }) => /(?<!-\d{5}-of-\d{5})\.gguf$/i.test(path));
  const chosen = whole.filter(({ path }) => (wanted ? path === wanted : whole.length === 1 || /q4_k_m/i.test(path)));
  if (chosen.length === 1) return chosen;
  const names = whole.slice(0, 8).map(({ path }) => path);
  if (wanted) {
    const hint = names.length > 0 ? `It has ${names.join(', ')}.` : `For a checkpoint, use local/hf:${repository}.`;
    throw new UsageError(`${repository} has no one-piece GGUF file named ${wanted}.`, hint);
  }
  if (names.length === 0) throw new UsageError(`${repository} has no safetensors checkpoint or one-piece GGUF file.`);
  throw new UsageError(`${repository} has several GGUF files.`, `Add one to the name: ${names.join(', ')}.`);
}

/** Pins a repository's latest revision, and the hashes of the files that make up the model. */
export async function lookUp(repository: string, file: string | undefined, options: HubOptions): Promise<HubModel> {
  const api = `api/models/${repository}`;
  const commit = z.object({ sha: z.string().check(z.regex(/^[0-9a-f]{40}$/)) });
  const { sha: revision } = await askJson(repository, `${api}/revision/main`, commit, options);
  const oid = z.string();
  const tree = z.array(z.object({ path: z.string(), size: z.number(), oid, lfs: z.nullish(z.object({ oid })) }));
  const folder = file?.includes('/') ? `/${escapePath(posix.dirname(file))}` : '';
  const entries = await askJson(repository, `${api}/tree/${revision}${folder}`, tree, options);
  const files = entries.map(
    ({ path, size, oid, lfs }): HubFile => ({ path, bytes: size, ...(lfs ? { sha256: lfs.oid } : { gitSha1: oid }) }),
  );
  return { repository, revision, files: chooseFiles(repository, files, file) };
}

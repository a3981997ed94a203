// The store that a run's client and workers share: a folder or a bucket of texts, each named by its hash.
import { randomUUID } from 'node:crypto';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { AwsV4Signer } from 'aws4fetch';
import pLimit from 'p-limit';
import { retrying } from '../../model/retry.ts';
import { type HttpRequest, readText, sendRequest } from '../../model/transport.ts';
import { ModelError } from '../../model/types.ts';
import { errorMessage, TillerError, UsageError } from '../../system/errors.ts';
import { namesIn } from '../../system/files.ts';
import { projectStatePath } from '../local/state.ts';
import type { Hash } from '../schedule/types.ts';
import { hashOf } from '../task/run-context.ts';

const RETRIES = 4;
const IDLE_MS = 30_000;
const DELETES_AT_ONCE = 16;

export interface ObjectStore {
  /** The project, if all see it on one disk. If not, its files are sent through the store too. */
  folder?: string;
  list(): Promise<string[]>;
  read(name: string): Promise<string>;
  write(name: string, text: string): Promise<void>;
  clear(): Promise<void>;
}

export async function putObject(objects: ObjectStore, value: object, onNamed?: (name: Hash) => void): Promise<Hash> {
  const text = JSON.stringify(value);
  const name = hashOf(text);
  onNamed?.(name);
  await objects.write(name, text);
  return name;
}

export async function getObject<T>(objects: ObjectStore, name: Hash): Promise<T> {
  const text = /^[\w-]+$/.test(name) ? await objects.read(name) : '';
  if (hashOf(text) !== name) throw new TillerError(`The object ${name} is damaged in the run's store.`);
  return JSON.parse(text);
}

export const diskPlace = (project: string, run: string): string => projectStatePath(project, `shared-${run}`);

export function onDisk(folder: string, run: string): ObjectStore {
  const place = diskPlace(folder, run);
  return {
    folder,
    list: async () => namesIn(place),
    read: (name) => readFile(join(place, name), 'utf8'),
    async write(name, text) {
      const temporary = join(place, `${randomUUID()}.tmp`);
      writeFileSync(temporary, text, { flag: 'wx' });
      renameSync(temporary, join(place, name));
    },
    clear: async () => rmSync(place, { recursive: true, force: true, maxRetries: 3 }),
  };
}

/** Checks an `s3://BUCKET/PREFIX` address, and opens a run's store there. Keys come only from the environment. */
export function openBucket(address: string, proxy: string | undefined): (run: string) => ObjectStore {
  const [, bucket, prefix = ''] = /^s3:\/\/([\w.-]+)((?:\/[\w-][\w.-]*)*)\/?$/.exec(address) ?? [];
  if (!bucket) throw new UsageError('Write --store as s3://BUCKET/PREFIX, in letters, digits, dots and dashes.');
  const { env } = process;
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (!accessKeyId || !secretAccessKey)
    throw new UsageError(`${address} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment.`);
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1';
  const endpoint = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || `https://s3.${region}.amazonaws.com`;
  const signing = { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN, region, cache: new Map() };

  async function send(method: HttpRequest['method'], path: string, body?: string): Promise<[number, string]> {
    const url = `${endpoint.replace(/\/$/, '')}/${bucket}${path}`;
    const headers = Object.fromEntries(
      (await new AwsV4Signer({ ...signing, service: 's3', url, method }).sign()).headers,
    );
    const response = await sendRequest({ url, method, body, proxy, headers, redirect: 'manual', idleMs: IDLE_MS });
    return [response.statusCode ?? 0, await readText(response, Infinity)];
  }
  async function attempt(...request: Parameters<typeof send>): Promise<string> {
    const [status, text] = await send(...request).catch((error): [number, string] => [0, errorMessage(error)]);
    if (status >= 200 && status < 300) return text;
    const why = status ? (/<Code>(\w+)</.exec(text)?.[1] ?? `status ${status}`) : text;
    const kind = [0, 409, 429].includes(status) || status >= 500 ? 'transient' : 'fatal';
    throw new ModelError(
      kind,
      `Can't use ${address}: ${why}`,
      'Check the bucket, AWS_ENDPOINT_URL, AWS_REGION and the keys.',
    );
  }
  const call: typeof attempt = (...request) =>
    retrying(() => attempt(...request), RETRIES, new AbortController().signal);

  return (run) => {
    const place = `${prefix}/${run}/`;
    async function list(after = ''): Promise<string[]> {
      const query = {
        'list-type': '2',
        prefix: place.slice(1),
        ...(after && { 'start-after': place.slice(1) + after }),
      };
      const page = await call('GET', `?${new URLSearchParams(query)}`);
      const names = Array.from(page.matchAll(/([^/>]+)<\/Key>/g), ([, name]) => name as string);
      return page.includes('<IsTruncated>true') ? names.concat(await list(names.at(-1))) : names;
    }
    return {
      list,
      read: (name) => call('GET', place + name),
      write: async (name, text) => void (await call('PUT', place + name, text)),
      clear: async () => void (await pLimit(DELETES_AT_ONCE).map(await list(), (name) => call('DELETE', place + name))),
    };
  };
}

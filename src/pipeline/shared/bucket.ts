import { setTimeout as sleep } from 'node:timers/promises';
import { AwsV4Signer } from 'aws4fetch';
import { type HttpRequest, readText, sendRequest } from '../../model/transport.ts';
import { errorMessage, TillerError, UsageError } from '../../system/errors.ts';
import type { RunStore } from './run-store.ts';

const TRIES = 6;
const IDLE_MS = 30_000;
const DELETES_AT_ONCE = 16;

/** `status` is 0 if no response came, and `text` is then the error. */
type Reply = { status: number; text: string };

const isTransient = (status: number): boolean => [0, 409, 429].includes(status) || status >= 500;

/** Checks an `s3://BUCKET/PREFIX` address, and opens a run's store there. Keys come only from the environment. */
export function openBucket(address: string, proxy: string | undefined): (run: string) => RunStore {
  const [, bucket, prefix = ''] = /^s3:\/\/([\w.-]+)((?:\/[\w-][\w.-]*)*)\/?$/.exec(address) ?? [];
  if (!bucket) throw new UsageError('Write --store as s3://BUCKET/PREFIX, in letters, digits, dots and dashes.');
  const { env } = process;
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (!accessKeyId || !secretAccessKey) {
    throw new UsageError(`${address} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment.`);
  }
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1';
  const endpoint = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || `https://s3.${region}.amazonaws.com`;
  const signing = { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN, region, cache: new Map() };

  async function once(method: HttpRequest['method'], path: string, body?: string): Promise<Reply> {
    const url = `${endpoint.replace(/\/$/, '')}/${bucket}${prefix}/${path}`;
    const condition = method === 'PUT' ? { 'if-none-match': '*' } : undefined;
    const signed = await new AwsV4Signer({ ...signing, service: 's3', url, method, headers: condition }).sign();
    const headers = Object.fromEntries(signed.headers);
    const response = await sendRequest({ url, method, body, proxy, headers, redirect: 'manual', idleMs: IDLE_MS });
    return { status: response.statusCode ?? 0, text: await readText(response, Infinity) };
  }

  async function withRetries(send: () => Promise<Reply>): Promise<Reply> {
    for (let tries = 1; ; tries++) {
      const reply = await send().catch((error) => ({ status: 0, text: errorMessage(error) }));
      if (!isTransient(reply.status) || tries === TRIES) return reply;
      await sleep(100 * 2 ** tries);
    }
  }

  /** Undefined if the object is missing, or for a PUT if it already exists. */
  async function call(method: HttpRequest['method'], path: string, body?: string): Promise<string | undefined> {
    const { status, text } = await withRetries(() => once(method, path, body));
    if (status >= 200 && status < 300) return text;
    const code = /<Code>(\w+)</.exec(text)?.[1];
    if (status === 412 || code === 'NoSuchKey') return undefined;
    const why = status ? (code ?? `status ${status}`) : text;
    throw new TillerError(
      `Can't use ${address}: ${why}`,
      'Check the bucket, AWS_ENDPOINT_URL, AWS_REGION and the keys.',
    );
  }

  return (run) => ({
    sharesFiles: false,
    prepare() {},
    read: (name) => call('GET', `${run}/${name}`),
    create: async (name, text) => (await call('PUT', `${run}/${name}`, text)) !== undefined,
    async clear(names) {
      const left = names.values();
      const work = async (): Promise<void> => {
        for (const name of left) await call('DELETE', `${run}/${name}`);
      };
      await Promise.all(Array.from({ length: DELETES_AT_ONCE }, work));
    },
  });
}

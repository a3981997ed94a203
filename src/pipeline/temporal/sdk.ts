// The Temporal add-on, and the part of its interface that Tiller uses.
import { readFileSync } from 'node:fs';
import { type Addon, type LocatedAddon, locateAddon } from '../../system/addons.ts';
import { errorMessage, NotRunError, TillerError, UsageError } from '../../system/errors.ts';
import { cacheFolder } from '../../system/folders.ts';
import type { Access, RemoteFlags } from './index.ts';

const SDK: Addon = { name: 'temporal', title: 'the Temporal SDK', lockfile: () => import('./sdk.lock.json') };

export async function openSdk({ host, flags, signal }: Access): Promise<LocatedAddon> {
  const sdk = await locateAddon(SDK);
  if (sdk.installed) return sdk;
  if (!(await host.confirm(`Download ${SDK.title} (276 MB from npm) to ${cacheFolder()}?`))) {
    throw new NotRunError('Temporal needs a download, which was not approved.', 'Run it once with --yes.');
  }
  await sdk.install({ host, proxy: flags.proxy, signal });
  return sdk;
}

export interface Destination {
  address: string;
  namespace: string;
  taskQueue: string;
  store?: string;
}

export function destinationOf(given: RemoteFlags): Destination {
  const { env } = process;
  const address = given.address || env.TEMPORAL_ADDRESS || 'localhost:7233';
  if (!/^([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?$/i.test(address)) throw new UsageError('Write --address as HOST:PORT.');
  return {
    address,
    namespace: given.namespace || env.TEMPORAL_NAMESPACE || 'default',
    taskQueue: given.taskQueue || env.TEMPORAL_TASK_QUEUE || 'tiller',
    store: given.store || env.TILLER_STORE || undefined,
  };
}

function pem(name: string): Buffer | undefined {
  const [path, data] = [process.env[`TEMPORAL_TLS_${name}_PATH`], process.env[`TEMPORAL_TLS_${name}_DATA`]];
  return path ? readFileSync(path) : data ? Buffer.from(data) : undefined;
}

/** The variables are those of Temporal's own tools. A key or a certificate turns TLS on. */
export function connectionOptions({ address }: Destination): object {
  const { TEMPORAL_API_KEY: apiKey, TEMPORAL_TLS: wanted, TEMPORAL_TLS_SERVER_NAME: serverNameOverride } = process.env;
  const [crt, key, serverRootCACertificate] = ['CLIENT_CERT', 'CLIENT_KEY', 'SERVER_CA_CERT'].map(pem);
  if (!crt !== !key) throw new UsageError('A client certificate for Temporal and its key must both be set.');
  const secure = wanted ? !/^(false|0)$/i.test(wanted) : apiKey || crt || serverRootCACertificate || serverNameOverride;
  const tls = { serverNameOverride, serverRootCACertificate, clientCertPair: crt && { crt, key } };
  return { address, apiKey: apiKey || undefined, tls: secure ? tls : false };
}

export function unreachable({ address }: Destination, error: unknown): TillerError {
  return new TillerError(
    `Can't reach Temporal at ${address}: ${errorMessage(error).split('\n')[0]?.slice(0, 200)}`,
    'Check --address and the TLS settings. `temporal server start-dev` starts a server here.',
  );
}

interface Handle {
  describe(): Promise<{ status: { name: string } }>;
  result(): Promise<void>;
  signal(name: string): Promise<void>;
  executeUpdate<Result>(name: string, options: { args: unknown[] }): Promise<Result>;
  terminate(reason: string): Promise<unknown>;
}

interface Client {
  workflow: { start(name: string, options: object): Promise<Handle>; getHandle(workflowId: string): Handle };
}

export interface ClientModule {
  Connection: { connect(options: object): Promise<object> };
  Client: new (options: object) => Client;
}

export interface WorkerModule {
  Runtime: { install(options: object): void };
  DefaultLogger: new (level: string, write: (entry: { message: string }) => void) => object;
  NativeConnection: { connect(options: object): Promise<object> };
  Worker: { create(options: object): Promise<{ run(): Promise<void>; shutdown(): void }> };
  bundleWorkflowCode(options: { workflowsPath: string; logger: object }): Promise<{ code: string }>;
}

export interface ActivityContext {
  client: Client;
  cancellationSignal: AbortSignal;
  cancellationDetails?: { cancelRequested: boolean };
  heartbeat(): void;
}

export interface ActivityModule {
  Context: { current(): ActivityContext };
  ApplicationFailure: { create(options: { message: string; type: string }): Error };
}

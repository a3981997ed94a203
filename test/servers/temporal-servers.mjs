// Real Temporal and S3 servers on free loopback ports, for tests and the benchmark.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsClient } from 'aws4fetch';

/** The SDK is large, so it is installed once, here. */
export const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'tiller-ci', 'temporal-sdk');
const BIN = join(import.meta.dirname, '../../bin/tiller.cjs');

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

function program(variable) {
  if (!process.env[variable]) throw new Error(`Set ${variable} to the program's path: see .ci/run.`);
  return process.env[variable];
}

function launch(path, args, options) {
  const child = spawn(path, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
  const started = { text: '', closed: once(child, 'close') };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (started.text += data));
  started.kill = () => child.kill('SIGKILL') && started.closed;
  started.until = async (test) => {
    for (const deadline = Date.now() + 240_000; !(await test()); await sleep(100)) {
      if (child.exitCode === null && Date.now() < deadline) continue;
      child.kill('SIGKILL');
      throw new Error(`${path} did not start:\n${started.text}`);
    }
  };
  return started;
}

export async function startTemporal(...more) {
  const folder = mkdtempSync(join(tmpdir(), 'tiller-temporal-'));
  const [port, http, metrics] = await freePorts(3);
  const address = `127.0.0.1:${port}`;
  const options = { cwd: folder, env: { HOME: folder } };
  const flags = `--headless --ip 127.0.0.1 --port ${port} --http-port ${http} --metrics-port ${metrics} -f state.db`;
  let server;
  async function cli(...args) {
    const command = launch(program('TEMPORAL'), [...args, '--address', address], options);
    await command.closed;
    return command.text;
  }
  async function start() {
    server = launch(program('TEMPORAL'), ['server', 'start-dev', ...flags.split(' '), ...more], options);
    await server.until(() => server.text.includes(`:${port}`));
  }
  await start();
  const worker = launch(process.execPath, [BIN, 'worker', '--yes', '--address', address, '--task-queue', 'install'], {
    cwd: folder,
    env: { ...process.env, XDG_CACHE_HOME: CACHE },
  });
  await worker.until(() => worker.text.includes('Serving'));
  await worker.kill();
  return {
    address,
    cli,
    start,
    kill: () => server.kill(),
    async close() {
      await server.kill();
      rmSync(folder, { recursive: true });
    },
  };
}

export async function startBucket() {
  const folder = mkdtempSync(join(tmpdir(), 'tiller-s3-'));
  const [accessKey, secretKey] = ['tiller', 'bucket-secret-0123456789'];
  const identity = {
    name: 'tiller',
    credentials: [{ accessKey, secretKey }],
    actions: ['Admin', 'Read', 'Write', 'List'],
  };
  writeFileSync(join(folder, 's3.json'), JSON.stringify({ identities: [identity] }));
  const ports = await freePorts(8);
  const parts = ['s3', 'master', 'volume', 'filer'].flatMap((part, index) => [
    `-${part}.port=${ports[index]}`,
    `-${part}.port.grpc=${ports[index + 4]}`,
  ]);
  const flags = [
    ...['-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-master.telemetry=false', '-dir=.', '-master.volumeSizeLimitMB=256'],
    ...['-s3', '-s3.config=s3.json', '-s3.port.iceberg=0', '-volume.max=32'],
    ...[`-s3.localSocket=${folder}/s3.sock`, `-filer.localSocket=${folder}/filer.sock`],
  ];
  const server = launch(program('WEED'), ['server', ...flags, ...parts], { cwd: folder, env: { HOME: folder } });
  const url = `http://127.0.0.1:${ports[0]}`;
  const client = new AwsClient({ accessKeyId: accessKey, secretAccessKey: secretKey, service: 's3', retries: 0 });
  const put = (path) =>
    client.fetch(url + path, { method: 'PUT', body: path.slice(5) }).then(
      ({ ok }) => ok,
      () => false,
    );
  const list = async (prefix) => (await client.fetch(`${url}/runs?list-type=2&prefix=${prefix}`)).text();
  await server.until(() => put('/runs'));
  await server.until(() => put('/runs/ready'));
  return {
    env: {
      AWS_ENDPOINT_URL: url,
      AWS_ACCESS_KEY_ID: accessKey,
      AWS_SECRET_ACCESS_KEY: secretKey,
      TILLER_STORE: 's3://runs/team',
    },
    list,
    /** The texts below a prefix, by the rest of their names. */
    async read(prefix) {
      const keys = Array.from((await list(prefix)).matchAll(/<Key>(.*?)</g), ([, key]) => key);
      const text = async (key) => [key.slice(prefix.length), await (await client.fetch(`${url}/runs/${key}`)).text()];
      return Object.fromEntries(await Promise.all(keys.map(text)));
    },
    async close() {
      await server.kill();
      rmSync(folder, { recursive: true });
    },
  };
}

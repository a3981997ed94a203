// How the throughput of a run on Temporal grows with its workers, and how long 10,000 items take.
// usage: TEMPORAL=PROGRAM WEED=PROGRAM node bench/temporal.mjs [disk|bucket]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CACHE, startBucket, startTemporal } from '../test/servers/temporal-servers.mjs';
import { TILLER } from './support.mjs';

const scratch = mkdtempSync(join(tmpdir(), 'tiller-bench-'));
const range = (length) => Array.from({ length }, (_, index) => index);

let latencyMs = 0;
const reply = JSON.stringify({ choices: [{ index: 0, delta: { content: 'Fine.' }, finish_reason: 'stop' }] });
const model = createServer((request, response) => {
  request.resume();
  response.setHeader('content-type', 'text/event-stream');
  setTimeout(() => response.end(`data: ${reply}\n\ndata: [DONE]\n\n`), latencyMs);
});
await once(model.listen(0, '127.0.0.1'), 'listening');
const temporal = await startTemporal();
const bucket = process.argv[2] === 'bucket' ? await startBucket() : undefined;

/** The seconds that the whole `tiller run` process takes, with the workers already up. */
async function measure({ items, workers, cap }) {
  const cwd = mkdtempSync(join(scratch, 'run-'));
  const step = '{ step: work, roles: [w], for_each: { rows: items.jsonl }, max_concurrency: 64, output: all.md }';
  writeFileSync(join(cwd, 'tiller.yaml'), `roles: { w: { system_prompt: You are a worker. } }\npipeline: [${step}]\n`);
  writeFileSync(join(cwd, 'items.jsonl'), range(items).join('\n'));
  const env = {
    ...{ PATH: process.env.PATH, HOME: scratch, XDG_CACHE_HOME: CACHE, ...bucket?.env },
    ...{ TILLER_MODEL: 'mock', TILLER_BASE_URL: `http://127.0.0.1:${model.address().port}/v1` },
    ...{ TEMPORAL_ADDRESS: temporal.address, TEMPORAL_TASK_QUEUE: cwd },
  };
  const tiller = (...args) =>
    spawn(process.execPath, [TILLER, ...args], { cwd, env, stdio: ['ignore', 'ignore', 'pipe'] });
  const running = range(workers).map(() => tiller('worker', '--concurrency', String(cap)));
  try {
    await Promise.all(running.map(({ stderr }) => once(stderr, 'data')));
    const start = performance.now();
    const client = tiller('run', '--engine', 'temporal');
    let said = '';
    client.stderr.on('data', (data) => (said += data));
    const [status] = await once(client, 'close');
    if (status !== 0) throw new Error(said);
    return (performance.now() - start) / 1000;
  } finally {
    await Promise.all(running.map((worker) => worker.kill() && once(worker, 'close')));
  }
}

try {
  // Servers that have just started are slow, which would count against the lone worker.
  await measure({ items: 100, workers: 1, cap: 4 });
  latencyMs = 2000;
  let alone;
  for (const workers of [1, 2, 4]) {
    const seconds = await measure({ items: 160, workers, cap: 4 });
    alone ??= seconds;
    console.log(`160 items, workers: ${workers}  ${seconds.toFixed(1)} s  ${(alone / seconds).toFixed(2)} times one`);
  }
  latencyMs = 0;
  console.log(`10,000 items, workers: 2  ${(await measure({ items: 10_000, workers: 2, cap: 32 })).toFixed(1)} s`);
} finally {
  await Promise.all([temporal.close(), bucket?.close()]);
  model.close().closeAllConnections();
  rmSync(scratch, { recursive: true });
}

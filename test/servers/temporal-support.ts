import { basename } from 'node:path';
import { afterAll, beforeAll, vi } from 'vitest';
import { scratch } from '../support/home.ts';
import { CACHE, startBucket, startTemporal } from './temporal-servers.mjs';

export const eventually = (check) => vi.waitUntil(check, { timeout: 120_000, interval: 20 });

/** Starts the servers for a file's tests. */
export function withServers() {
  const servers = {};
  beforeAll(async () => {
    [servers.temporal, servers.bucket] = await Promise.all([startTemporal(), startBucket()]);
  });
  afterAll(() => Promise.all([servers.temporal?.close(), servers.bucket?.close()]));

  /** A task queue of the home's own. Workers start in an empty folder, and with a bucket their copy is elsewhere too. */
  servers.clusterFor = (home, store = 'disk') => {
    const env = {
      XDG_CACHE_HOME: CACHE,
      TEMPORAL_ADDRESS: servers.temporal.address,
      TEMPORAL_TASK_QUEUE: basename(home.home),
      ...(store === 'bucket' && servers.bucket.env),
    };
    const start = (args = [], more = {}) =>
      home.start(['run', '--engine', 'temporal', ...args], { env: { ...env, ...more } });
    return {
      env,
      start,
      run: (args, more) => start(args, more).done,
      tiller: (...args) => home.run(args, { env }),
      async worker(args = [], more = {}) {
        const cwd = scratch();
        const worker = home.start(['worker', ...args], { cwd, env: { ...env, TMPDIR: cwd, ...more } });
        await eventually(() => worker.stderr.includes('Serving') || worker.child.exitCode !== null);
        if (worker.child.exitCode !== null) throw new Error(worker.stderr);
        return worker;
      },
    };
  };
  return servers;
}

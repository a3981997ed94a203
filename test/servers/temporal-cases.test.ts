// The cases of the local engine, with each `tiller run` given to two workers.
import { beforeAll, describe } from 'vitest';
import { engine } from '../pipeline/support.ts';
import { withServers } from './temporal-support.ts';

const servers = withServers();
const OPERATORS_FLAGS = ['--yes', '--contained', '--trust'];

beforeAll(() => {
  const workers = new WeakMap();
  engine.run = async (home, args) => {
    const cluster = servers.clusterFor(home);
    const flags = args.filter((flag) => OPERATORS_FLAGS.includes(flag));
    if (workers.get(home)?.flags !== String(flags)) {
      for (const { child, done } of workers.get(home)?.running ?? []) await (child.kill() && done);
      const running = await Promise.all([cluster.worker(flags), cluster.worker(flags)]);
      workers.set(home, { flags: String(flags), running });
    }
    Object.assign(home.env, cluster.env);
    return cluster.run(args);
  };
});

describe('steps', () => import('../pipeline/steps.test.ts'));
describe('cache', () => import('../pipeline/cache.test.ts'));
describe('outputs', () => import('../pipeline/outputs.test.ts'));
describe('limits', () => import('../pipeline/limits.test.ts'));
describe('safety', () => import('../pipeline/safety.test.ts'));
describe('report', () => import('../pipeline/report.test.ts'));

import { basename, join } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import type { PipelinePlan } from '../../pipeline/format/plan.ts';
import { readPipeline } from '../../pipeline/format/read.ts';
import { type RemoteFlags, serveRuns, type WorkerOptions } from '../../pipeline/temporal/index.ts';
import { EXIT, NotRunError, UsageError } from '../../system/errors.ts';
import { terminalHost } from '../../terminal/host.ts';
import { say } from '../../terminal/status.ts';
import { type Invocation, openGate, readSettings } from '../context.ts';
import { keepHeapSmall } from './heap.ts';
import { roleModels } from './models.ts';

const DEFAULT_CONCURRENCY = 32;
const ROUTING = ['model', 'provider', 'base_url', 'api_key_env'] as const;

/** Trust is given to the project's file, so a plan must send each role to the same model and address as that file. */
function checkRouting(plan: PipelinePlan, settings: Settings): void {
  const { roles } = readPipeline(settings, plan.name, []);
  for (const role of Object.values(plan.roles)) {
    const differing = ROUTING.find((key) => role[key] !== roles.get(role.name)?.spec[key]);
    if (differing) throw new NotRunError(`The ${differing} of the role ${role.name} is not the one in its file.`);
  }
}

export default async function worker(own: Invocation<RemoteFlags & { concurrency?: string }>): Promise<number> {
  const { flags, signal } = own;
  const concurrency = Number(flags.concurrency ?? DEFAULT_CONCURRENCY);
  if (!Number.isInteger(concurrency) || concurrency < 1) throw new UsageError('--concurrency must be 1 or more.');

  /** Where calls go, with which keys, and what may run, all come from this worker's own settings and flags. */
  const prepare: WorkerOptions['prepare'] = async ({ plan, file, flags: asked }, secrets, warn) => {
    const { model = asked.model, thinking = asked.thinking } = flags;
    const mode = asked.auto ? { auto: true, yes: false, contained: false } : {};
    const config = join(plan.folder, basename(file));
    const invocation = { ...own, cwd: plan.folder, flags: { ...flags, ...mode, model, thinking, config } };
    const settings = await readSettings(invocation);
    settings.keys.variables.push(...secrets);
    settings.keys.values.push(...secrets.flatMap((name) => process.env[name] || []));
    checkRouting(plan, settings);
    const gate = openGate(invocation, settings, { show() {}, warn });
    return { gate, models: await roleModels(invocation, settings, plan, gate) };
  };
  function ready(description: string): void {
    keepHeapSmall();
    say(`Serving ${description}. Ctrl+C stops.`);
  }
  await serveRuns({ flags, signal, concurrency, prepare, ready, host: terminalHost(flags.yes ?? false, signal) });
  return EXIT.done;
}

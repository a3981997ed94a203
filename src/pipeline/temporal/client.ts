import type { LocatedAddon } from '../../system/addons.ts';
import { errorMessage, TillerError, UsageError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import type { StepOutline } from '../schedule/types.ts';
import { APPROVAL_SIGNAL, type RunArguments, WORKFLOW } from './protocol.ts';
import { type ClientModule, type Cluster, connectionOptions, unreachable } from './sdk.ts';

/** With these a history stays within Temporal's 51,200 events, and a payload within its 2 MB. */
const MAX_TURNS = 1500;
const MAX_OUTLINE_BYTES = 500_000;

/** How many times steps can run, outside fan-outs, which have histories of their own. */
const turnsOf = (steps: StepOutline[]): number =>
  steps.reduce((sum, step) => sum + (step.fansOut ? 2 : (step.maxRounds ?? 1) * (1 + turnsOf(step.steps ?? []))), 0);

export function checkSize(outline: StepOutline[]): void {
  if (turnsOf(outline) <= MAX_TURNS && JSON.stringify(outline).length <= MAX_OUTLINE_BYTES) return;
  throw new UsageError(
    `This pipeline is too long for one Temporal workflow, which takes up to ${count(MAX_TURNS, 'step')}, counting every round, and fewer if they are commands.`,
    'Use `for_each`, or run it in parts with --from and --to.',
  );
}

export interface Workflows {
  start(args: RunArguments): Promise<void>;
  /** `lost` means that the server does not know the workflow. */
  check(run: string): Promise<{ status: 'running' | 'lost' } | { status: 'stopped'; reason: string }>;
  signal(run: string): Promise<void>;
  terminate(run: string): Promise<void>;
}

const innermost = (error: unknown): unknown => (error instanceof Error && error.cause ? innermost(error.cause) : error);
const isMissing = (error: unknown): boolean => error instanceof Error && error.name === 'WorkflowNotFoundError';

export async function connectTemporal(sdk: LocatedAddon, cluster: Cluster): Promise<Workflows> {
  const { Connection, Client } = await sdk.load<ClientModule>('@temporalio/client');
  const connection = await Connection.connect(connectionOptions(cluster)).catch((error) => {
    throw unreachable(cluster, error);
  });
  const { workflow } = new Client({ connection, namespace: cluster.namespace });
  const idOf = (run: string): string => `tiller-${run}`;
  const refused = (error: unknown): never => {
    throw new TillerError(`Temporal at ${cluster.address} answered: ${errorMessage(innermost(error))}`);
  };
  return {
    async start(args) {
      const options = { workflowId: idOf(args.ticket.run), taskQueue: cluster.taskQueue, args: [args] };
      await workflow.start(WORKFLOW, options).catch(refused);
    },
    async check(run) {
      const handle = workflow.getHandle(idOf(run));
      const status = await handle.describe().then(
        ({ status }) => status.name,
        (error) => (isMissing(error) ? undefined : refused(error)),
      );
      if (!status) return { status: 'lost' };
      if (status === 'RUNNING' || status === 'CONTINUED_AS_NEW') return { status: 'running' };
      return { status: 'stopped', reason: errorMessage(await handle.result().then(() => 'It has ended.', innermost)) };
    },
    signal: (run) => workflow.getHandle(idOf(run)).signal(APPROVAL_SIGNAL).catch(refused),
    async terminate(run) {
      const handle = workflow.getHandle(idOf(run));
      await handle.terminate('Stopped by tiller').catch((error) => isMissing(error) || refused(error));
    },
  };
}

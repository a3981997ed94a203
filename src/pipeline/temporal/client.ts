import { errorMessage, TillerError } from '../../system/errors.ts';
import type { StepOutline } from '../schedule/types.ts';
import type { Access } from './index.ts';
import { APPROVAL_SIGNAL, type RunLocator, workflowIdOf } from './protocol.ts';
import { type ClientModule, connectionOptions, type Destination, openSdk, unreachable } from './sdk.ts';

export interface Workflows {
  start(locator: RunLocator, outline: StepOutline[]): Promise<unknown>;
  /** `lost` means that the server does not know the workflow. */
  check(run: string): Promise<{ status: 'running' | 'lost' } | { status: 'stopped'; reason: string }>;
  signal(run: string): Promise<void>;
  terminate(run: string): Promise<unknown>;
}

const innermost = (error: unknown): unknown => (error instanceof Error && error.cause ? innermost(error.cause) : error);

export async function connectTemporal(access: Access, to: Destination): Promise<Workflows> {
  const { Connection, Client } = await (await openSdk(access)).load<ClientModule>('@temporalio/client');
  const connection = await Connection.connect(connectionOptions(to)).catch((error) =>
    Promise.reject(unreachable(to, error)),
  );
  const { workflow } = new Client({ connection, namespace: to.namespace });
  /** A workflow that is missing or has ended is no fault. */
  function refused(error: unknown): undefined {
    if (error instanceof Error && error.name === 'WorkflowNotFoundError') return;
    throw new TillerError(`Temporal at ${to.address} answered: ${errorMessage(innermost(error))}`);
  }
  return {
    start: (...args) =>
      workflow
        .start('tillerPipeline', { workflowId: workflowIdOf(args[0].run), taskQueue: to.taskQueue, args })
        .catch(refused),
    async check(run) {
      const handle = workflow.getHandle(workflowIdOf(run));
      const status = (await handle.describe().catch(refused))?.status.name;
      if (!status) return { status: 'lost' };
      if (status === 'RUNNING' || status === 'CONTINUED_AS_NEW') return { status: 'running' };
      return { status: 'stopped', reason: errorMessage(await handle.result().then(() => 'It has ended.', innermost)) };
    },
    signal: (run) => workflow.getHandle(workflowIdOf(run)).signal(APPROVAL_SIGNAL).catch(refused),
    terminate: (run) => workflow.getHandle(workflowIdOf(run)).terminate('Stopped by tiller').catch(refused),
  };
}

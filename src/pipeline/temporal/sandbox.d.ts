// The part of the workflow API that Tiller uses. The package itself comes with the add-on.
declare module '@temporalio/workflow' {
  export type Handle = { signal(name: string, ...args: unknown[]): Promise<void>; result(): Promise<unknown> };
  export function scheduleActivity<Result>(name: string, args: unknown[], options: object): Promise<Result>;
  export function startChild(name: string, options: { workflowId: string; args: unknown[] }): Promise<Handle>;
  export function getExternalWorkflowHandle(workflowId: string): Handle;
  export function continueAsNew(...args: unknown[]): Promise<never>;
  export function condition(test: () => unknown): Promise<void>;
  export function sleep(ms: number): Promise<void>;
  export function uuid4(): string;
  export function defineSignal(name: string): object;
  export function defineUpdate(name: string): object;
  export function setHandler(definition: object, handler: (argument: never) => unknown): void;
  export function workflowInfo(): { runId: string; historyLength: number; continueAsNewSuggested: boolean };
  export function isCancellation(error: unknown): boolean;
  export class CancellationScope {
    static current(): CancellationScope;
    static nonCancellable<T>(action: () => Promise<T>): Promise<T>;
    consideredCancelled: boolean;
    run<T>(action: () => Promise<T>): Promise<T>;
    cancel(): void;
  }
}

// The part of the workflow API that Tiller uses. The package itself comes with the add-on.
declare module '@temporalio/workflow' {
  export function proxyActivities<Activities>(options: object): Activities;
  export function executeChild<Result>(name: string, options: { workflowId: string; args: unknown[] }): Promise<Result>;
  export function continueAsNew(...args: unknown[]): Promise<never>;
  export function condition(test: () => boolean): Promise<void>;
  export function defineSignal(name: string): object;
  export function setHandler(signal: object, handler: () => void): void;
  export function workflowInfo(): { workflowId: string; runId: string };
  export function isCancellation(error: unknown): boolean;
  export const CancellationScope: { nonCancellable<T>(action: () => Promise<T>): Promise<T> };
}

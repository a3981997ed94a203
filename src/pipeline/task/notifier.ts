/** Lets tasks sleep until something changes. */
export interface Notifier {
  /** Ends at the next `notifyAll`, at an abort, or after `ms` if that is above 0. */
  wait(signal: AbortSignal, ms?: number): Promise<void>;
  notifyAll(): void;
}

export function createNotifier(): Notifier {
  const waiting = new Set<() => void>();
  return {
    wait: (signal, ms = 0) =>
      new Promise((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          waiting.delete(wake);
          signal.removeEventListener('abort', wake);
          resolve();
        };
        const timer = ms > 0 ? setTimeout(wake, ms) : undefined;
        waiting.add(wake);
        signal.addEventListener('abort', wake);
      }),
    notifyAll() {
      for (const wake of [...waiting]) wake();
    },
  };
}

export const EXIT = { done: 0, failed: 1, usage: 2, notRun: 3, interrupted: 130 } as const;

/** A failure that the user can act on. It is shown as its message and hint, without a stack trace. */
export class TillerError extends Error {
  readonly status: number = EXIT.failed;
  readonly hint: string | undefined;

  constructor(message: string, hint?: string) {
    super(message);
    this.hint = hint;
  }
}

/** Bad arguments or settings. */
export class UsageError extends TillerError {
  override readonly status: number = EXIT.usage;
}

/** Refused, declined, or waiting for approval. */
export class NotRunError extends TillerError {
  override readonly status: number = EXIT.notRun;
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

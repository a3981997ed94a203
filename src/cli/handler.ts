import type { Invocation } from './context.ts';

/** Each command's module exports one of these. It returns the exit status. */
export type Handler = (invocation: Invocation<never>) => Promise<number>;

/** Makes a command's action, which loads its module only when it is called. */
export type Run = (load: () => Promise<{ default: Handler }>) => () => Promise<void>;

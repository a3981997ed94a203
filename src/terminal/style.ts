import { createColors } from 'picocolors';

export type Colors = ReturnType<typeof createColors>;

export function isTerminal(descriptor: 0 | 1 | 2): boolean {
  return process.getBuiltinModule('node:tty').isatty(descriptor);
}

/** Whether the stream is a terminal that can move its cursor. */
export function canDraw(descriptor: 1 | 2): boolean {
  return isTerminal(descriptor) && process.env.TERM !== 'dumb';
}

/** The same for both streams: a run whose output is being captured has no colour at all. */
export const colors: Colors = createColors(canDraw(1) && canDraw(2) && !process.env.NO_COLOR);

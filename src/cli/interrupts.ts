/** Ctrl+C ends a command, unless the command has put a handler here. */
export const interrupts: { handler?: () => void } = {};

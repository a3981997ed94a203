/** The view that is drawing on the terminal. It is paused while a question or another program needs the terminal. */
export interface TerminalOwner {
  pause(): void | Promise<void>;
  resume(): void;
}

let owner: TerminalOwner | undefined;
let borrowers = 0;

export function setOwner(next: TerminalOwner | undefined): void {
  owner = next;
}

/** Pauses the current view, so that the terminal can be used directly. Call the result to resume it. */
export async function borrowTerminal(): Promise<() => void> {
  if (borrowers++ === 0) await owner?.pause();
  return () => {
    if (--borrowers === 0) owner?.resume();
  };
}

export async function withTerminal<T>(use: () => T | Promise<T>): Promise<T> {
  const takeBack = await borrowTerminal();
  try {
    return await use();
  } finally {
    takeBack();
  }
}

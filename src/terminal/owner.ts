/** Whatever is drawing on the terminal, and can step aside for a question or another program. */
export interface TerminalOwner {
  pause(): void | Promise<void>;
  resume(): void;
}

let owner: TerminalOwner | undefined;
let borrowers = 0;

export function setOwner(next: TerminalOwner | undefined): void {
  owner = next;
}

/** Clears the way to use the terminal directly. Call the result to give it back. */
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

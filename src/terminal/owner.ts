/** The view that is drawing on the terminal. It is paused while a question or another program needs the terminal. */
export interface TerminalOwner {
  pause(): void | Promise<void>;
  resume(): void;
  /** Whether text that is typed now may be the start of a message. */
  takesText?(): boolean;
  type?(text: string): void;
}

let owner: TerminalOwner | undefined;
let borrowers = 0;

export function setOwner(next: TerminalOwner | undefined): void {
  owner = next;
}

export const ownerTakesText = (): boolean => owner?.takesText?.() ?? false;

/** Hands the view text that was typed at a question and is no answer. It pauses again once that message is finished. */
export async function continueDraft(text: string): Promise<void> {
  if (borrowers) owner?.resume();
  owner?.type?.(text);
  if (borrowers) await owner?.pause();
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

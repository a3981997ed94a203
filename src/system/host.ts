/** How the lower floors reach the user during slow set-up work. Each face supplies its own. */
export interface Host {
  /** Where the user's relative paths start, if not in the process's own folder. */
  cwd?: string;
  /** Asks a yes-or-no question. With no one to ask, and no `--yes`, the answer is no. */
  confirm(question: string): Promise<boolean>;
  notice(message: string): void;
  /** Reports on one long task. `done` and `total` count bytes. An undefined label ends the display. */
  progress(label: string | undefined, done?: number, total?: number): void;
}

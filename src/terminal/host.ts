import { closeSync, openSync } from 'node:fs';
import type { Host } from '../system/host.ts';
import { formatBytes } from '../system/text.ts';
import { safeText } from './safe.ts';
import { clearStatus, notice, say, showStatus } from './status.ts';
import { canDraw, isTerminal } from './style.ts';

/** Whether there is a person to ask: one who can see stderr, and type. */
export function canAsk(): boolean {
  if (!isTerminal(2)) return false;
  if (process.platform === 'win32') return isTerminal(0);
  try {
    closeSync(openSync('/dev/tty', 'r'));
    return true;
  } catch {
    return false;
  }
}

export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  const { askKey } = await import('./keyboard.ts');
  return (await askKey(`${question} [y/N]`, 'yn', 'n', signal)) === 'y';
}

export function terminalHost(yes: boolean, signal: AbortSignal): Host {
  let lastLine = '';
  return {
    notice,
    async confirm(question) {
      clearStatus();
      if (!yes && canAsk()) return confirm(safeText(question), signal);
      say(`${safeText(question)} ${yes ? 'Yes (--yes).' : 'No: there is no terminal to ask on.'}`);
      return yes;
    },
    progress(label, done = 0, total = 0) {
      if (label === undefined) return clearStatus();
      const percent = total ? Math.floor((100 * done) / total) : 0;
      if (canDraw(1) && canDraw(2)) {
        return showStatus(safeText(total ? `${label}  ${percent}% of ${formatBytes(total)}` : label));
      }
      // A log gets a line for each quarter.
      const line = safeText(total ? `${label}: ${percent - (percent % 25)}%` : label);
      if (line !== lastLine) say(line);
      lastLine = line;
    },
  };
}

import { publicEvent } from '../agent/public.ts';
import type { AgentEvent } from '../agent/types.ts';
import { notice } from './status.ts';

/** JSON.stringify leaves these controls as they are, and a terminal may act on them. */
export function jsonLine(value: unknown): string {
  const escaped = (control: string): string => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify(value).replace(/[\x7f-\x9f\u2028-\u202e]/g, escaped)}\n`;
}

export function writeJson(value: unknown): void {
  process.stdout.write(jsonLine(value));
}

/** The `--json` form of a turn. */
export function showAsJson(event: AgentEvent): void {
  if (event.type === 'notice') notice(event.message);
  const shown = publicEvent(event);
  if (shown) writeJson(shown);
}

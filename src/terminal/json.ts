import type { AgentEvent } from '../agent/types.ts';
import { parseArguments } from '../model/history.ts';
import { errorMessage } from '../system/errors.ts';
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
  switch (event.type) {
    case 'text':
    case 'reasoning':
      writeJson({ type: event.type, text: event.text });
      break;
    case 'tool_call': {
      const { id, name, args } = event.call;
      writeJson({ type: 'tool_call', id, name, args: parseArguments(event.call) ?? args });
      break;
    }
    case 'tool_result':
      writeJson({ type: 'tool_result', id: event.call.id, content: event.result.content });
      break;
    case 'notice':
      notice(event.message);
      break;
    case 'end': {
      const { reason, usage, error } = event;
      writeJson({ type: 'end', reason, usage, error: error === undefined ? undefined : errorMessage(error) });
    }
  }
}

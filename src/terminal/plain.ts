import type { AgentEvent } from '../agent/types.ts';
import { parseArguments } from '../model/history.ts';
import type { RetryEvent } from '../model/retry.ts';
import type { ToolCall } from '../model/types.ts';
import { exactLine, safeText } from './safe.ts';
import { clearStatus, notice, say, showStatus } from './status.ts';
import { colors, isTerminal } from './style.ts';

const patchedFiles = (input: unknown): string | undefined =>
  String(input)
    .match(/(?<=^\*\*\* \w+ File: ).+/gm)
    ?.join(', ');

/** A call on one line: the command, or the tool and what it acts on. */
export function callSummary(call: ToolCall): string {
  const args = parseArguments(call) ?? {};
  const subject = String(args.command ?? args.path ?? args.task ?? patchedFiles(args.input) ?? call.args).trim();
  return exactLine(`${call.name === 'bash' ? '$' : call.name} ${subject.replace(/\n.*/s, ' …').slice(0, 300)}`);
}

export function retryNotice({ reason, waitMs }: RetryEvent): string {
  return `${reason} Trying again in ${(waitMs / 1000).toFixed(1)} s.`;
}

function showProgress(event: AgentEvent): void {
  if (event.type === 'request') showStatus('Thinking');
  else if (event.type === 'hook') showStatus('Running');
  else if (event.type === 'notice') notice(event.message);
  else if (event.type === 'retry') notice(retryNotice(event));
  else if (event.type === 'tool_call' || event.type === 'subagent_call') {
    say(colors.dim(event.type === 'tool_call' ? callSummary(event.call) : `  ↳ ${callSummary(event.inner)}`));
    showStatus('Running');
  } else if (event.type === 'tool_result' && event.result.failed) {
    say(colors.dim(`  ${exactLine(event.result.content.split('\n').at(-1)?.slice(0, 300) ?? '')}`));
  } else clearStatus();
}

/** Shows a turn as plain text: the answer on stdout, and all else on stderr. */
export function plainView(): (event: AgentEvent) => void {
  let openLine: NodeJS.WriteStream | undefined;
  const endLine = (): void => {
    openLine?.write('\n');
    openLine = undefined;
  };
  const write = (stream: NodeJS.WriteStream, text: string, paint = String): void => {
    clearStatus();
    if (openLine !== stream) endLine();
    stream.write(paint(safeText(text)));
    openLine = text.endsWith('\n') ? undefined : stream;
  };
  return (event) => {
    if (event.type === 'text') return write(process.stdout, event.text);
    if (event.type === 'reasoning')
      return isTerminal(2) ? write(process.stderr, event.text, colors.dim as typeof String) : undefined;
    if (event.type === 'tool_output') return;
    endLine();
    showProgress(event);
  };
}

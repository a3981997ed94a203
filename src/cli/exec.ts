import { describeOutcome } from '../gate/command.ts';
import { commandEnvironment } from '../shell/environment.ts';
import { UsageError } from '../system/errors.ts';
import { shellQuote } from '../system/text.ts';
import { terminalApprover } from '../terminal/approver.ts';
import { writeJson } from '../terminal/json.ts';
import { runReviewed, statusOf } from './command.ts';
import { type Invocation, openGate, openSettings } from './context.ts';

const JSON_CHARACTERS = 200_000;

export default async function exec(invocation: Invocation<{ dryRun?: boolean }>): Promise<number> {
  const { words, flags, cwd } = invocation;
  // Several words have been through the user's shell already, and must not be split or expanded again.
  const command = words.length === 1 ? (words[0] as string) : words.map(shellQuote).join(' ');
  if (!command.trim()) throw new UsageError('There is no command.', "Try: tiller exec -- 'rm -r build'");
  const gate = openGate(invocation, await openSettings(invocation), terminalApprover(cwd, true));
  // No model wrote this command, so it has the user's keys like any other of theirs.
  gate.env = commandEnvironment({ variables: [], values: [] });
  if (flags.json)
    writeJson({ type: 'tool_call', id: 'exec', name: 'bash', args: { command: gate.secrets.maskTyped(command) } });
  const outcome = await runReviewed(invocation, gate, { command, revisable: false, watched: true });
  if (flags.json) {
    writeJson({ type: 'tool_result', id: 'exec', content: describeOutcome(gate, command, outcome, JSON_CHARACTERS) });
    writeJson({
      type: 'end',
      reason: outcome.ran || flags.dryRun ? 'stop' : 'refused',
      usage: { input: 0, output: 0, cost: 0 },
    });
  }
  return statusOf(outcome);
}

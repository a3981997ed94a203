import { resultLimit } from '../agent/calls.ts';
import { describeOutcome, propose } from '../gate/command.ts';
import type { Gate } from '../gate/types.ts';
import { toolResult } from '../model/history.ts';
import { newCallId, type ToolCall } from '../model/types.ts';
import { clip } from '../shell/output.ts';
import { EXIT, NotRunError, UsageError } from '../system/errors.ts';
import { terminalApprover } from '../terminal/approver.ts';
import { showAsJson } from '../terminal/json.ts';
import { exactText } from '../terminal/safe.ts';
import { clearStatus, showStatus } from '../terminal/status.ts';
import { commandOf } from '../translate/plan.ts';
import { type Translator, translate } from '../translate/translate.ts';
import { runReviewed, statusOf } from './command.ts';
import { connect, type Invocation, openGate, openSettings } from './context.ts';
import { attached, readPiped, requireText } from './input.ts';
import { joinSession } from './session.ts';

interface Flags {
  print?: boolean;
  dryRun?: boolean;
  stdin: boolean;
}

/** Enough of a command's output, or of piped input, for a follow-up to refer to. */
const CONTEXT_CHARACTERS = 3000;

function compose(words: string[], { secrets }: Gate, piped: Buffer | undefined): string {
  const request = secrets.maskTyped(words.join(' ').trim());
  if (!request) throw new UsageError('There is no request.', 'Try: tiller do "show the free disk space"');
  if (!piped) return request;
  const sample = clip(secrets.mask(requireText('The piped input', piped)), CONTEXT_CHARACTERS);
  return `${attached("the command's standard input", sample)}\n\n${request}`;
}

export default async function doRequest(invocation: Invocation<Flags>): Promise<number> {
  const { words, flags, cwd, signal } = invocation;
  const settings = await openSettings(invocation);
  const gate = openGate(invocation, settings, terminalApprover(cwd, true));
  const input = flags.stdin ? await readPiped(signal) : undefined;
  let content = compose(words, gate, input);
  const model = await connect(invocation, settings);
  const session = joinSession(invocation, settings, model, Boolean(input || flags.print));
  const { retries, system_prompt: custom, temperature, max_tokens: maxTokens } = settings.global;
  const translator: Translator = {
    model,
    gate,
    retries,
    custom,
    temperature,
    maxTokens,
    usage: { input: 0, output: 0 },
  };
  const emit = flags.json ? showAsJson : () => {};

  for (;;) {
    session.add({ role: 'user', content });
    showStatus('Thinking');
    const plan = await translate(translator, session.messages, signal).finally(clearStatus);
    const command = commandOf(plan);
    // It is recorded as a call of the agent's own tool, so that `ask` and `do` can follow each other up.
    const call: ToolCall = { type: 'tool_call', id: newCallId(), name: 'bash', args: JSON.stringify({ command }) };
    session.add({ role: 'assistant', model: model.id, parts: [call], usage: translator.usage });
    emit({ type: 'tool_call', call });
    const request = { ...plan, command, input, revisable: true, watched: true };

    if (flags.print) {
      const { level, reason } = propose(gate, request);
      session.add(toolResult(call, 'Not run: it was only printed.'));
      if (level === 4) throw new NotRunError(`Refused: ${reason}. The command was: ${exactText(command)}`);
      if (flags.json) emit({ type: 'end', reason: 'stop', usage: translator.usage });
      else process.stdout.write(`${process.stdout.isTTY ? exactText(command) : command}\n`);
      return EXIT.done;
    }

    const outcome = await runReviewed(invocation, gate, request);
    if (!outcome.ran && outcome.why === 'revise') {
      session.add(toolResult(call, 'Not run: the user wants it changed.'));
      content = gate.secrets.maskTyped(outcome.message);
      continue;
    }
    const limit = Math.min(CONTEXT_CHARACTERS, resultLimit(model) / 2);
    session.add(toolResult(call, describeOutcome(gate, command, outcome, limit)));
    emit({ type: 'tool_result', call, result: { content: describeOutcome(gate, command, outcome, 200_000) } });
    emit({ type: 'end', reason: signal.aborted ? 'interrupted' : 'stop', usage: translator.usage });
    return statusOf(outcome);
  }
}

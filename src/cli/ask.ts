import { runTurn } from '../agent/turn.ts';
import type { Gate } from '../gate/types.ts';
import { EXIT, UsageError } from '../system/errors.ts';
import { resolvePath } from '../system/paths.ts';
import { terminalApprover } from '../terminal/approver.ts';
import { showAsJson } from '../terminal/json.ts';
import { plainView } from '../terminal/plain.ts';
import { buildAgent, failureOf } from './agent.ts';
import { connect, type Invocation, openGate, openSettings } from './context.ts';
import { attached, readAttachment, readPiped, requireText } from './input.ts';
import { joinSession } from './session.ts';

interface Flags {
  file?: string[];
  tools: boolean;
  stdin: boolean;
}

function compose({ words, flags, cwd }: Invocation<Flags>, { secrets }: Gate, piped: Buffer | undefined): string {
  const files = (flags.file ?? []).map((name) => {
    const path = resolvePath(cwd, name);
    // To name a file is to approve reading it.
    secrets.reveal([path]);
    return attached(name, secrets.mask(requireText(name, readAttachment(path))));
  });
  const question = secrets.maskTyped(words.join(' ').trim());
  const input = piped && secrets.mask(requireText('The piped input', piped));
  if (!question && !input?.trim())
    throw new UsageError('There is no question.', 'Try: tiller ask "what is in this folder?"');
  return [...files, input && (question ? attached('stdin', input) : input), question].filter(Boolean).join('\n\n');
}

export default async function ask(invocation: Invocation<Flags>): Promise<number> {
  const { flags, cwd, signal } = invocation;
  const settings = await openSettings(invocation);
  const gate = openGate(invocation, settings, terminalApprover(cwd, false));
  const piped = flags.stdin ? await readPiped(signal) : undefined;
  const content = compose(invocation, gate, piped);
  const model = await connect(invocation, settings);
  const conversation = joinSession(invocation, settings, model, piped !== undefined);
  const agent = buildAgent(settings, { model, gate, conversation, hasTools: flags.tools, canDiscard: false });

  const show = flags.json ? showAsJson : plainView();
  for await (const event of runTurn(agent, content, signal)) {
    show(event);
    const failure = event.type === 'end' && failureOf(event);
    if (failure) throw failure;
  }
  return EXIT.done;
}

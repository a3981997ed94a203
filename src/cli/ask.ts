import { buildAgent, openRuntime } from '../agent/build.ts';
import { runTurn, turnFailure } from '../agent/turn.ts';
import type { AgentEvent } from '../agent/types.ts';
import { EXIT } from '../system/errors.ts';
import { resolvePath } from '../system/paths.ts';
import { terminalApprover } from '../terminal/approver.ts';
import { terminalHost } from '../terminal/host.ts';
import { showAsJson, writeJson } from '../terminal/json.ts';
import { plainView } from '../terminal/plain.ts';
import { showStatus } from '../terminal/status.ts';
import { canDraw } from '../terminal/style.ts';
import { composeMessage } from './attachments.ts';
import { connect, type Invocation, openGate, openSettings } from './context.ts';
import { readPiped } from './input.ts';
import { joinSession } from './session.ts';

interface Flags {
  file?: string[];
  encoding?: string;
  schema?: string;
  tools: boolean;
  stdin: boolean;
}

function viewFor({ json, schema }: Invocation<Flags>['flags']): (event: AgentEvent) => void | Promise<void> {
  if (json && !schema) return showAsJson;
  if (schema || !canDraw(1) || !canDraw(2)) return plainView();
  // The rich view is loaded once the first request is on its way.
  let rich: ((event: AgentEvent) => Promise<void>) | undefined;
  return async (event) => {
    if (!rich && event.type === 'request') return showStatus('Thinking');
    rich ??= (await import('../terminal/rich.ts')).richView();
    await rich(event);
  };
}

export default async function ask(invocation: Invocation<Flags>): Promise<number> {
  const { words, flags, cwd, signal } = invocation;
  const settings = await openSettings(invocation);
  const gate = openGate(invocation, settings, terminalApprover(cwd, false));
  const piped = flags.stdin ? await readPiped(signal) : undefined;
  const message = composeMessage(gate, words.join(' '), flags.file ?? [], piped, flags.encoding);
  const model = await connect(invocation, settings);
  const conversation = joinSession(invocation, settings, model, piped !== undefined);
  // With a schema no text is shown, so a reply that breaks off can always be requested again.
  const spec = { model, conversation, tools: flags.tools ? undefined : [], canDiscard: !!flags.schema };
  const agent = buildAgent(openRuntime(settings, gate, terminalHost), spec);
  gate.changeSet = { label: words.join(' ') || 'piped input' };
  const show = viewFor(flags);

  if (flags.schema) {
    const { answerWithSchema } = await import('./ask-schema.ts');
    writeJson(await answerWithSchema(agent, message, resolvePath(cwd, flags.schema), show, signal));
    return EXIT.done;
  }
  for await (const event of runTurn(agent, message, signal)) {
    await show(event);
    const failure = event.type === 'end' && turnFailure(event);
    if (failure) throw failure;
  }
  return EXIT.done;
}

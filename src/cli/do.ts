import { resultLimit } from '../agent/calls.ts';
import { tellOfJobs } from '../agent/news.ts';
import type { Settings } from '../config/settings.ts';
import { type CommandOutcome, describeOutcome, propose } from '../gate/command.ts';
import type { Gate } from '../gate/types.ts';
import { toolResult } from '../model/history.ts';
import { newCallId, type ToolCall } from '../model/types.ts';
import { clip } from '../shell/output.ts';
import { EXIT, NotRunError, UsageError } from '../system/errors.ts';
import { attached } from '../system/text.ts';
import { terminalApprover } from '../terminal/approver.ts';
import { canAsk, confirm } from '../terminal/host.ts';
import { showAsJson } from '../terminal/json.ts';
import { exactText } from '../terminal/safe.ts';
import { clearStatus, notice, showStatus } from '../terminal/status.ts';
import { allDescriptions } from '../translate/descriptions/store.ts';
import { rememberHabit } from '../translate/habits.ts';
import { type CheckedPlan, commandOf } from '../translate/plan.ts';
import { translate } from '../translate/translate.ts';
import type { Translator } from '../translate/translator.ts';
import { runReviewed, statusOf } from './command.ts';
import { connect, type Invocation, openGate, openSettings } from './context.ts';
import { readPiped, requireText } from './input.ts';
import { joinSession } from './session.ts';

interface Flags {
  print?: boolean;
  dryRun?: boolean;
  stdin: boolean;
}

/** Enough of a command's output, or of piped input, for a follow-up to refer to. */
const CONTEXT_CHARACTERS = 3000;
const FIX_IT = 'That failed. Find the cause in its output, and do it again.';

function compose(request: string, { secrets }: Gate, piped: Buffer | undefined): string {
  if (!request) throw new UsageError('There is no request.', 'Try: tiller do "show the free disk space"');
  if (!piped) return request;
  const sample = clip(secrets.mask(requireText('The piped input', piped)), CONTEXT_CHARACTERS);
  return `${attached("the command's standard input", sample)}\n\n${request}`;
}

async function openTranslator(
  invocation: Invocation,
  settings: Settings,
  gate: Gate,
  input?: Buffer,
): Promise<Translator> {
  const {
    retries,
    system_prompt: custom,
    temperature,
    max_tokens: maxTokens,
    fast_model,
    shell_history,
  } = settings.global;
  const descriptions = await allDescriptions(gate.cwd);
  const model = await connect(invocation, settings);
  // A model named on the command line is the only one asked.
  const fastModel = fast_model && !invocation.flags.model ? await connect(invocation, settings, fast_model) : undefined;
  const sampling = { retries, custom, temperature, maxTokens };
  return {
    model,
    fastModel,
    gate,
    descriptions,
    input,
    ...sampling,
    readsShellHistory: shell_history,
    usage: { input: 0, output: 0 },
  };
}

function warnOf({ fault, doubt }: CheckedPlan): void {
  if (fault) notice(`This command did not pass its checks: ${fault}`);
  else if (doubt) notice(`Tiller is unsure: ${doubt}.`);
}

/** grep and diff answer with their status, so a failure is one that also says something. */
function hasFailed(outcome: CommandOutcome): boolean {
  if (!outcome.ran || outcome.stopped || !outcome.status) return false;
  return outcome.status > 1 || /^[\w./-]+: |error/im.test(outcome.output.text(CONTEXT_CHARACTERS, String));
}

export default async function doRequest(invocation: Invocation<Flags>): Promise<number> {
  const { words, flags, cwd, signal } = invocation;
  const settings = await openSettings(invocation);
  const gate = openGate(invocation, settings, terminalApprover(cwd, true));
  const input = flags.stdin ? await readPiped(signal) : undefined;
  const first = gate.secrets.maskTyped(words.join(' ').trim());
  let [request, content] = [first, compose(first, gate, input)];
  const translator = await openTranslator(invocation, settings, gate, input);
  const { model, usage } = translator;
  const session = joinSession(invocation, settings, model, Boolean(input || flags.print));
  await tellOfJobs(session, gate);
  const emit = flags.json ? showAsJson : () => {};
  const isAttended = (): boolean => gate.mode === 'ask' && canAsk();

  for (let amends = false; ; amends = true) {
    session.add({ role: 'user', content });
    showStatus('Thinking');
    const plan = await translate(translator, { request, history: session.messages, amends }, signal).finally(
      clearStatus,
    );
    const command = commandOf(plan);
    // It is recorded as a call of the agent's own tool, so that `ask` and `do` can follow each other up.
    const call: ToolCall = { type: 'tool_call', id: newCallId(), name: 'bash', args: JSON.stringify({ command }) };
    session.add({ role: 'assistant', model: model.id, parts: [call], usage });
    emit({ type: 'tool_call', call });
    warnOf(plan);
    const { expectedEffect, claimedLevel, each } = plan;
    const order = { command, expectedEffect, claimedLevel, each, input, revisable: true, watched: true };

    if (flags.print) {
      const { level, reason } = propose(gate, order);
      session.add(toolResult(call, 'Not run: it was only printed.'));
      if (level === 4) throw new NotRunError(`Refused: ${reason}. The command was: ${exactText(command)}`);
      if (flags.json) emit({ type: 'end', reason: 'stop', usage });
      else process.stdout.write(`${process.stdout.isTTY ? exactText(command) : command}\n`);
      return EXIT.done;
    }

    if (plan.partial && !flags.dryRun && (gate.mode === 'yes' || gate.mode === 'contained')) {
      session.add(toolResult(call, 'Not run: it may not be what was asked.'));
      throw new NotRunError(
        `Not run, since it may not be what you asked: ${exactText(command)}`,
        'Say it in other words, or ask on a terminal in the default mode, where you can review it.',
      );
    }
    const outcome = await runReviewed(invocation, gate, order);
    if (!outcome.ran && outcome.why === 'revise') {
      session.add(toolResult(call, 'Not run: the user wants it changed.'));
      request = content = gate.secrets.maskTyped(outcome.message);
      continue;
    }
    const limit = Math.min(CONTEXT_CHARACTERS, resultLimit(model) / 2);
    const job = outcome.ran ? outcome.job : undefined;
    session.add({ ...toolResult(call, describeOutcome(gate, command, outcome, limit)), job });
    emit({ type: 'tool_result', call, result: { content: describeOutcome(gate, command, outcome, 200_000) } });
    if (hasFailed(outcome) && !flags.json && isAttended() && (await confirm('It failed. Ask for a fix?', signal))) {
      request = content = FIX_IT;
      continue;
    }
    // Only what a person was asked about, or corrected, says anything of their habits.
    if (outcome.ran && !outcome.status && (amends || plan.level > 2 || outcome.command !== command) && isAttended()) {
      rememberHabit(gate, first, outcome.command);
    }
    emit({ type: 'end', reason: signal.aborted ? 'interrupted' : 'stop', usage });
    return statusOf(outcome);
  }
}

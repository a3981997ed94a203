import { resultLimit } from '../agent/calls.ts';
import { tellOfJobs } from '../agent/news.ts';
import type { Settings } from '../config/settings.ts';
import { type CommandOutcome, type CommandRequest, describeOutcome, propose } from '../gate/command.ts';
import type { Gate } from '../gate/types.ts';
import { toolResult } from '../model/history.ts';
import { type Model, newCallId, type ToolCall } from '../model/types.ts';
import type { Session } from '../session/session.ts';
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
import type { Task, Translator } from '../translate/translator.ts';
import { runReviewed, statusOf } from './command.ts';
import { connect, type Invocation, openGate, openSettings } from './context.ts';
import { pipedText, readPiped } from './input.ts';
import { joinSession } from './session.ts';

interface Flags {
  print?: boolean;
  dryRun?: boolean;
  stdin: boolean;
}

/** What the rounds of one `do` share. */
interface DoContext {
  invocation: Invocation<Flags>;
  translator: Translator;
  session: Session;
  emit: typeof showAsJson;
}

interface Planned {
  plan: CheckedPlan;
  /** The plan as a call of the agent's own tool, so that `ask` and `do` can follow each other up. */
  call: ToolCall;
  order: CommandRequest;
}

/** Enough of a command's output, or of piped input, for a follow-up to refer to. */
const CONTEXT_CHARACTERS = 3000;
const FIX_IT = 'That failed. Find the cause in its output, and do it again.';

function compose(request: string, { secrets }: Gate, piped: Buffer | undefined): string {
  if (!request) throw new UsageError('There is no request.', 'Try: tiller do "show the free disk space"');
  if (!piped) return request;
  const sample = clip(secrets.mask(pipedText('The piped input', piped)), CONTEXT_CHARACTERS);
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
  // A recipe's answer needs no model, so the embedded one is downloaded only when a request does.
  const open = (name?: string): Promise<Model> => connect(invocation, settings, name, { lazy: true });
  const model = await open();
  // A model named on the command line is the only one asked.
  const fastModel = fast_model && !invocation.flags.model ? await open(fast_model) : undefined;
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

const isAttended = (gate: Gate): boolean => gate.mode === 'ask' && canAsk();

async function makePlan(
  { invocation, translator, session, emit }: DoContext,
  task: Omit<Task, 'history'>,
): Promise<Planned> {
  const { model, usage, input } = translator;
  showStatus('Thinking');
  const plan = await translate(translator, { ...task, history: session.messages }, invocation.signal).finally(
    clearStatus,
  );
  const command = commandOf(plan);
  const call: ToolCall = { type: 'tool_call', id: newCallId(), name: 'bash', args: JSON.stringify({ command }) };
  session.add({ role: 'assistant', model: model.id, parts: [call], usage });
  emit({ type: 'tool_call', call });
  warnOf(plan);
  const { expectedEffect, claimedLevel, each } = plan;
  return { plan, call, order: { command, expectedEffect, claimedLevel, each, input, revisable: true, watched: true } };
}

function print({ invocation, translator, session, emit }: DoContext, { call, order }: Planned): number {
  const { command } = order;
  const { level, reason } = propose(translator.gate, order);
  session.add(toolResult(call, 'Not run: it was only printed.'));
  if (level === 4) throw new NotRunError(`Refused: ${reason}. The command was: ${exactText(command)}`);
  if (invocation.flags.json) emit({ type: 'end', reason: 'stop', usage: translator.usage });
  else process.stdout.write(`${process.stdout.isTTY ? exactText(command) : command}\n`);
  return EXIT.done;
}

/** A plan that needs approval gets a gate that asks, whatever the mode and the allow rules say. */
function gateFor({ invocation, translator: { gate }, session }: DoContext, { plan, call, order }: Planned): Gate {
  if (!plan.needsApproval || plan.level === 4 || invocation.flags.dryRun) return gate;
  if (canAsk() && gate.mode !== 'auto') return { ...gate, mode: 'ask', rules: { ...gate.rules, allow: [] } };
  session.add(toolResult(call, 'Not run: it may not be what was asked.'));
  throw new NotRunError(
    `Not run, since it may not be what you asked: ${exactText(order.command)}`,
    'Review it on a terminal, without --auto. If it is right, `tiller exec` runs it too.',
  );
}

/** Runs a plan, and records how that went. */
async function run(context: DoContext, planned: Planned): Promise<CommandOutcome> {
  const { invocation, translator, session, emit } = context;
  const { call, order } = planned;
  const outcome = await runReviewed(invocation, gateFor(context, planned), order);
  if (!outcome.ran && outcome.why === 'revise') {
    session.add(toolResult(call, 'Not run: the user wants it changed.'));
    return outcome;
  }
  const describe = (limit: number): string => describeOutcome(translator.gate, order.command, outcome, limit);
  const limit = Math.min(CONTEXT_CHARACTERS, resultLimit(translator.model) / 2);
  session.add({ ...toolResult(call, describe(limit)), job: outcome.ran ? outcome.job : undefined });
  emit({ type: 'tool_result', call, result: { content: describe(200_000) } });
  return outcome;
}

/** The user's revision, or a request for a fix if they want one. */
async function nextRequest(
  { invocation, translator: { gate } }: DoContext,
  outcome: CommandOutcome,
): Promise<string | undefined> {
  if (!outcome.ran && outcome.why === 'revise') return gate.secrets.maskTyped(outcome.message);
  if (!hasFailed(outcome) || invocation.flags.json || !isAttended(gate)) return undefined;
  return (await confirm('It failed. Ask for a fix?', invocation.signal)) ? FIX_IT : undefined;
}

/** Only what a person was asked about, or corrected, says anything of their habits. */
function keepHabit(
  gate: Gate,
  [first = '', ...later]: string[],
  { plan, order }: Planned,
  outcome: CommandOutcome,
): void {
  if (!outcome.ran || outcome.status || !isAttended(gate)) return;
  if (later.length || plan.level > 2 || outcome.command !== order.command) rememberHabit(gate, first, outcome.command);
}

/** `requests` has the first request, and those that have revised it since. */
async function planAndRun(context: DoContext, requests: string[]): Promise<number> {
  const { invocation, translator, session, emit } = context;
  // A request for a fix is in Tiller's words, and wants what the ones before it did.
  const asked = requests.filter((request) => request !== FIX_IT);
  const planned = await makePlan(context, { request: requests.at(-1) ?? '', asked, amends: requests.length > 1 });
  if (invocation.flags.print) return print(context, planned);
  const outcome = await run(context, planned);
  const next = await nextRequest(context, outcome);
  if (next !== undefined) {
    session.add({ role: 'user', content: next });
    return planAndRun(context, [...requests, next]);
  }
  keepHabit(translator.gate, requests, planned, outcome);
  emit({ type: 'end', reason: invocation.signal.aborted ? 'interrupted' : 'stop', usage: translator.usage });
  return statusOf(outcome);
}

export default async function doRequest(invocation: Invocation<Flags>): Promise<number> {
  const { words, flags, cwd, signal } = invocation;
  const settings = await openSettings(invocation);
  const gate = openGate(invocation, settings, terminalApprover(cwd, true));
  const input = flags.stdin ? await readPiped(signal) : undefined;
  const request = gate.secrets.maskTyped(words.join(' ').trim());
  const content = compose(request, gate, input);
  const translator = await openTranslator(invocation, settings, gate, input);
  const session = joinSession(invocation, settings, translator.model, Boolean(input || flags.print));
  await tellOfJobs(session, gate);
  session.add({ role: 'user', content });
  return planAndRun({ invocation, translator, session, emit: flags.json ? showAsJson : () => {} }, [request]);
}

// One attempt: the agent works, the check runs, and a failed check goes back to the agent.
import { type CommandOutcome, describeOutcome, passCommand } from '../../gate/command.ts';
import { passHook } from '../../gate/hook.ts';
import { errorMessage } from '../../system/errors.ts';
import { fenced } from '../../system/text.ts';
import { finalAnswer } from '../answer.ts';
import { turnFailure } from '../turn.ts';
import type { Agent, AgentEvent, UserInput } from '../types.ts';
import { type AttemptEvent, type AttemptResult, INTERRUPTED } from './protocol.ts';

/** How often a failed check goes back to the agent. */
const MAX_RETRIES = 2;
const MIN_CHECK_SECONDS = 600;
const OUTPUT_CHARACTERS = 12_000;

export interface Attempt {
  agent: Agent;
  message: string;
  check?: string;
  /** The overlaid folders, relative to the workspace. */
  layers: string[];
  signal: AbortSignal;
  onEvent(event: AttemptEvent): void;
}

function passOn(event: AgentEvent, onEvent: Attempt['onEvent']): void {
  if (event.type === 'request' || event.type === 'tool_call' || event.type === 'notice') onEvent(event);
  if (event.type !== 'tool_result') return;
  const changes = event.result.changes?.map((change) => ({ ...change, contents: undefined }));
  onEvent({ type: 'tool_result', result: { denied: event.result.denied, changes } });
}

async function work({ agent, signal, onEvent }: Attempt, input: UserInput): Promise<AttemptResult> {
  const { end, text, data } = await finalAnswer(agent, input, signal, (event) => passOn(event, onEvent));
  if (signal.aborted) return INTERRUPTED;
  const failure = turnFailure(end);
  return failure
    ? { verdict: 'stopped', message: errorMessage(failure) }
    : { verdict: 'finished', message: text.trim(), data };
}

/** The user chose the command, but it runs code that the agent wrote. So it is contained, or else asked about. */
function runCheck({ agent, signal }: Attempt, command: string): Promise<CommandOutcome> {
  const { gate } = agent;
  const request = { command, timeoutSeconds: Math.max(agent.commandTimeoutSeconds, MIN_CHECK_SECONDS) };
  return gate.mode === 'contained'
    ? passHook(gate, request, signal)
    : passCommand(gate, { ...request, watched: false, revisable: false }, signal);
}

export async function runAttempt(attempt: Attempt): Promise<AttemptResult> {
  const { agent, message, check, layers, signal, onEvent } = attempt;
  const { gate } = agent;
  const goal = check ? ` When you finish, this must pass: ${check}` : '';
  // Else `rm -rf node_modules && npm install` would stop halfway.
  const mounts = layers.length ? ` These can be emptied, but not removed or renamed: ${layers.join(', ')}.` : '';
  const note = `[You work in a private copy of the folder, which is reviewed afterwards. No one will reply, so decide for yourself.${mounts}${goal}]`;
  let input: UserInput = { content: gate.secrets.mask(`${message}\n\n${note}`), typed: gate.secrets.mask(message) };
  for (let retries = 0; ; retries++) {
    const result = await work(attempt, input);
    if (!check || result.verdict === 'stopped') return result;
    onEvent({ type: 'check' });
    const outcome = await runCheck(attempt, check);
    if (signal.aborted) return INTERRUPTED;
    if (!outcome.ran) return { verdict: 'stopped', message: `The check did not run. ${outcome.message}` };
    if (outcome.status === 0 && !outcome.stopped) return { ...result, verdict: 'passed' };
    if (retries === MAX_RETRIES) return { ...result, verdict: 'failed' };
    const output = fenced(describeOutcome(gate, check, outcome, OUTPUT_CHARACTERS));
    input = { content: `The check failed. Mend the cause, and don't weaken the check.\n${output}` };
  }
}

import { addUsage, callsOf, type Finish, textOf, type Usage } from '../model/types.ts';
import { TillerError } from '../system/errors.ts';
import { offeredTools } from '../tools/configured/source.ts';
import { beginTurn, useIdleTime } from './ahead.ts';
import { runCalls } from './calls.ts';
import { newInstructions } from './instructions.ts';
import { tell, tellOfJobs } from './news.ts';
import { replyWithinWindow } from './reply.ts';
import { newSituation } from './situation.ts';
import type { Agent, AgentEvent, EndEvent, EndReason, Turn, UserInput } from './types.ts';

/** How many steps in a row may make the same calls and get the same results. */
const MAX_REPEATS = 3;

/** Adds what Tiller has to say between two steps, and what the user has typed meanwhile, as one message. */
function addNews(agent: Agent, notes: UserInput[]): void {
  const queued = agent.takeQueued?.() ?? [];
  const inputs = [...notes, ...queued];
  if (!inputs.length) return;
  const images = inputs.flatMap((input) => input.images ?? []);
  const content = inputs.map((input) => input.content).join('\n\n');
  const typed = queued.map((input) => input.typed ?? input.content).join('\n\n');
  agent.conversation.add({
    role: 'user',
    content,
    typed: typed && typed !== content ? typed : undefined,
    images: images.length ? images : undefined,
    fromTiller: !queued.length || undefined,
  });
}

/** Whether a hook sends the agent back to work after this answer. A plan is no work to check. */
async function* isSentBack(agent: Agent, turn: Turn, { reason, parts }: Finish): AsyncGenerator<AgentEvent, boolean> {
  if (!agent.hooks.length || reason !== 'stop' || callsOf(parts).length || agent.gate.mode === 'plan') return false;
  const content = yield* (await import('./hooks.ts')).turnEnd(agent, turn, textOf(parts));
  if (content) addNews(agent, [{ content }]);
  return !!content;
}

async function* steps(agent: Agent, turn: Turn): AsyncGenerator<AgentEvent, EndReason> {
  const { usage, signal } = turn;
  const recent: string[] = [];
  for (let step = 0; step < agent.maxSteps; step++) {
    agent.offered = await offeredTools(agent.tools, signal);
    useIdleTime(agent.gate);
    const reply = yield* replyWithinWindow(agent, usage, signal);
    addUsage(usage, reply.usage);
    const given = callsOf(reply.parts);
    if (given.length && reply.reason === 'length') {
      yield { type: 'notice', message: 'A tool call was cut off by the output limit, and was not run.' };
    }
    if (yield* isSentBack(agent, turn, reply)) continue;
    if (!given.length || reply.reason !== 'stop') return reply.reason;

    const { mendCall } = await import('../tools/arguments.ts');
    const calls = given.map((call) => mendCall(agent.offered, call));
    const results = yield* runCalls(agent, calls, turn);
    const trace = JSON.stringify(calls.map(({ name, args }, index) => [name, args, results[index]?.content]));
    addNews(
      agent,
      newInstructions(agent, calls, results).map(({ text }) => ({ content: text })),
    );
    // The window is wide enough to catch two calls that take turns.
    if (recent.push(trace) > 2 * MAX_REPEATS - 1) recent.shift();
    if (recent.filter((earlier) => earlier === trace).length >= MAX_REPEATS) return 'repeating';
  }
  return 'step_limit';
}

/** One turn: the user's message, then replies and tool calls until the model has its answer. */
export async function* runTurn(agent: Agent, input: UserInput, signal: AbortSignal): AsyncGenerator<AgentEvent> {
  const usage: Usage = { input: 0, output: 0 };
  const endTurn = beginTurn(agent.gate);
  let end: EndEvent;
  try {
    if (agent.untold) tell(agent.conversation, agent.untold);
    agent.untold = undefined;
    await tellOfJobs(agent.conversation, agent.gate);
    agent.conversation.add({ role: 'user', ...input, situation: await newSituation(agent) });
    end = { type: 'end', reason: yield* steps(agent, { signal, usage, done: [], sentBack: 0 }), usage };
  } catch (error) {
    end = signal.aborted
      ? { type: 'end', reason: 'interrupted', usage }
      : { type: 'end', reason: 'error', usage, error };
  } finally {
    await endTurn();
  }
  yield end;
}

/**
 * The error for a turn that ended without an answer. Undefined if it was answered or interrupted. `stepSetting` is the
 * name under which the user can raise `maxSteps`.
 */
export function turnFailure({ reason, error }: EndEvent, stepSetting = 'max_steps'): unknown {
  const unfinished: Partial<Record<EndReason, [message: string, hint?: string]>> = {
    length: ['The answer was cut off by the output limit.', 'Raise `max_tokens`, or ask for less at a time.'],
    refused: ["The provider's content filter stopped the answer."],
    step_limit: ['Stopped at the limit of steps for one turn.', `Raise \`${stepSetting}\`, or ask for less at a time.`],
    repeating: ['Stopped: the model kept repeating the same call.', 'Put the request another way.'],
  };
  return unfinished[reason] ? new TillerError(...unfinished[reason]) : error;
}

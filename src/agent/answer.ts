import { checkStructured } from '../model/structured.ts';
import { addUsage, textOf, type Usage } from '../model/types.ts';
import { TillerError } from '../system/errors.ts';
import { runTurn } from './turn.ts';
import type { Agent, AgentEvent, EndEvent, UserInput } from './types.ts';

const MAX_TRIES = 3;

export interface FinalAnswer {
  /** How the last try ended, with the usage of all tries. There is an answer only if its reason is `stop`. */
  end: EndEvent;
  text: string;
  /** The JSON in the text, if the agent has a schema. */
  data?: unknown;
}

/**
 * Runs a turn. If the agent has a schema and the answer does not match it, the model is told why and tries again.
 * `onEvent` gets every event but `end`.
 */
export async function finalAnswer(
  agent: Agent,
  question: UserInput,
  signal: AbortSignal,
  onEvent?: (event: AgentEvent) => void,
): Promise<FinalAnswer> {
  const usage: Usage = { input: 0, output: 0 };
  async function attempt(input: UserInput): Promise<FinalAnswer> {
    let end: EndEvent = { type: 'end', reason: 'error', usage };
    for await (const event of runTurn(agent, input, signal)) {
      if (event.type === 'end') end = event;
      else onEvent?.(event);
    }
    addUsage(usage, end.usage);
    const reply = agent.conversation.messages.at(-1);
    return { end: { ...end, usage }, text: reply?.role === 'assistant' ? textOf(reply.parts) : '' };
  }

  let answer = await attempt(question);
  for (let tries = 1; agent.schema && answer.end.reason === 'stop'; tries++) {
    const checked = checkStructured(answer.text, agent.schema);
    if (checked.ok) return { ...answer, data: checked.value };
    if (tries === MAX_TRIES) {
      const error = new TillerError(`No answer matched the schema in ${tries} tries. ${checked.problem}`);
      return { ...answer, end: { ...answer.end, reason: 'error', error } };
    }
    answer = await attempt({ content: `${checked.problem}\nReply with the corrected JSON alone.` });
  }
  return answer;
}

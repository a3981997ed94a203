import { runTurn } from '../../agent/turn.ts';
import type { Agent, EndReason } from '../../agent/types.ts';
import { checkStructured } from '../../model/structured.ts';
import { type Message, ModelError, textOf } from '../../model/types.ts';
import { TillerError } from '../../system/errors.ts';
import { count, estimateTokens } from '../../system/text.ts';
import type { Seat } from '../format/plan.ts';
import { type Attachment, tooLarge } from './inputs.ts';
import { metered, type Tally } from './meter.ts';
import type { Job, RoleModel } from './site.ts';

const MAX_CORRECTIONS = 2;
const UNFINISHED: Partial<Record<EndReason, string>> = {
  length: 'The answer was cut off by the output limit. Raise `max_tokens`.',
  refused: "The provider's content filter stopped the answer.",
  step_limit: 'The role used all its turns without an answer. Raise `max_turns`.',
  repeating: 'The role kept repeating the same tool call.',
};

export interface Exchange {
  seat: Seat;
  content: string;
  attachments: Attachment[];
  tally: Tally;
  /** Called when the first request is let through. */
  onStart(): void;
}

async function answerTo(agent: Agent, content: string, signal: AbortSignal): Promise<string> {
  for await (const event of runTurn(agent, { content }, signal)) {
    if (event.type !== 'end' || event.reason === 'stop') continue;
    signal.throwIfAborted();
    throw event.error ?? new TillerError(UNFINISHED[event.reason] ?? 'The role stopped without an answer.');
  }
  const last = agent.conversation.messages.at(-1);
  const text = last?.role === 'assistant' ? textOf(last.parts) : '';
  if (!text.trim()) throw new TillerError('The model gave an empty answer.');
  return text;
}

async function checkedAnswer(
  agent: Agent,
  first: string,
  signal: AbortSignal,
): Promise<{ text: string; data?: unknown }> {
  let content = first;
  for (let corrections = 0; ; corrections++) {
    const text = await answerTo(agent, content, signal);
    const checked = agent.schema && checkStructured(text, agent.schema);
    if (!checked || checked.ok) return { text, data: checked?.value };
    if (corrections === MAX_CORRECTIONS) {
      const problem = checked.problem.replace(/\n.*$/, '').replaceAll('\n', ' ');
      throw new TillerError(`No answer matched the schema in ${corrections + 1} tries. ${problem}`);
    }
    content = checked.problem;
  }
}

/** Has a role's agent work until it has an answer. Its time limit starts with its first request. */
export async function converse({ site, step }: Job, exchange: Exchange): Promise<{ text: string; data?: unknown }> {
  const { seat, content, attachments, tally } = exchange;
  const messages: Message[] = [];
  const conversation = { messages, add: (message: Message): void => void messages.push(message) };
  const base = await (site.models[seat.role] as RoleModel).open(conversation);
  const window = base.model.contextTokens;
  const tokens = estimateTokens(base.system) + estimateTokens(content);
  if (window && tokens > window) {
    throw tooLarge(
      `About ${count(tokens, 'token')} would be sent, and ${base.model.id} takes ${count(window, 'token')}.`,
      attachments,
    );
  }

  // Each task has its own signal, so that thousands of requests don't gather as listeners on the run's.
  const controller = new AbortController();
  const cancel = (): void => controller.abort();
  site.signal.throwIfAborted();
  site.signal.addEventListener('abort', cancel);
  let timer: NodeJS.Timeout | undefined;
  const model = metered(site, seat, base.model, tally, () => {
    exchange.onStart();
    const { timeoutSeconds } = seat;
    const expire = (): void => controller.abort(new TillerError(`It ran past its timeout of ${timeoutSeconds} s.`));
    if (timeoutSeconds) timer = setTimeout(expire, Math.min(timeoutSeconds * 1000, 2 ** 31 - 1));
  });
  const agent = { ...base, model, maxTokens: seat.maxTokens, schema: step.schema };
  try {
    return await checkedAnswer(agent, content, controller.signal);
  } catch (error) {
    throw error instanceof ModelError && error.kind === 'overflow' ? tooLarge(error.message, attachments) : error;
  } finally {
    clearTimeout(timer);
    site.signal.removeEventListener('abort', cancel);
  }
}

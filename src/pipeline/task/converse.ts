import { finalAnswer } from '../../agent/answer.ts';
import { turnFailure } from '../../agent/turn.ts';
import type { Agent } from '../../agent/types.ts';
import { type Message, ModelError } from '../../model/types.ts';
import { TillerError } from '../../system/errors.ts';
import { count, estimateTokens } from '../../system/text.ts';
import type { Seat } from '../format/plan.ts';
import { type Attachment, tooLarge } from './inputs.ts';
import { metered, type Tally } from './meter.ts';
import type { Job, RoleModel } from './site.ts';

export interface Exchange {
  seat: Seat;
  content: string;
  attachments: Attachment[];
  tally: Tally;
  /** Called when the first request is let through. */
  onStart(): void;
}

async function checkedAnswer(
  agent: Agent,
  content: string,
  signal: AbortSignal,
): Promise<{ text: string; data?: unknown }> {
  const { end, text, data } = await finalAnswer(agent, { content }, signal);
  if (end.reason !== 'stop') throw signal.aborted ? signal.reason : turnFailure(end, 'max_turns');
  if (!text.trim()) throw new TillerError('The model gave an empty answer.');
  return { text, data };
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

import { finalAnswer } from '../../agent/answer.ts';
import { turnFailure } from '../../agent/turn.ts';

import { type Message, ModelError } from '../../model/types.ts';
import { TillerError } from '../../system/errors.ts';
import { count, estimateTokens } from '../../system/text.ts';
import type { StepRole } from '../format/plan.ts';
import { type Attachment, tooLarge } from './inputs.ts';
import { metered, type Tally } from './meter.ts';
import type { RoleModel, StepJob } from './run-context.ts';

export interface RoleRequest {
  stepRole: StepRole;
  content: string;
  attachments: Attachment[];
  tally: Tally;
  /** Called when the limits admit the first request. */
  onStart(): void;
  /** Called with the last reply, whether or not it is accepted. */
  onReply(text: string): void;
}

/** Runs a role's agent until it answers. The timeout starts at its first request. */
export async function converse(
  { ctx, step }: StepJob,
  request: RoleRequest,
): Promise<{ text: string; data?: unknown }> {
  const { stepRole, content, attachments, tally } = request;
  const messages: Message[] = [];
  const conversation = { messages, add: (message: Message): void => void messages.push(message) };
  const base = await (ctx.models[stepRole.role] as RoleModel).open(conversation);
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
  ctx.signal.throwIfAborted();
  ctx.signal.addEventListener('abort', cancel);
  let timer: NodeJS.Timeout | undefined;
  const model = metered(ctx, stepRole, base.model, tally, () => {
    request.onStart();
    const { timeoutSeconds } = stepRole;
    const expire = (): void => controller.abort(new TillerError(`It ran past its timeout of ${timeoutSeconds} s.`));
    if (timeoutSeconds) timer = setTimeout(expire, Math.min(timeoutSeconds * 1000, 2 ** 31 - 1));
  });
  const agent = { ...base, model, maxTokens: stepRole.maxTokens, schema: step.schema };
  try {
    const { end, text, data } = await finalAnswer(agent, { content }, controller.signal);
    request.onReply(text);
    if (end.reason !== 'stop')
      throw controller.signal.aborted ? controller.signal.reason : turnFailure(end, 'max_turns');
    if (!text.trim()) throw new TillerError('The model gave an empty answer.');
    return { text, data };
  } catch (error) {
    throw error instanceof ModelError && error.kind === 'overflow' ? tooLarge(error.message, attachments) : error;
  } finally {
    clearTimeout(timer);
    ctx.signal.removeEventListener('abort', cancel);
  }
}

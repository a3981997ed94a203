import { finalAnswer } from '../../agent/answer.ts';
import { turnFailure } from '../../agent/turn.ts';
import type { Agent } from '../../agent/types.ts';
import { type Message, ModelError } from '../../model/types.ts';
import { TillerError } from '../../system/errors.ts';
import { count, estimateTokens } from '../../system/text.ts';
import type { ToolResult } from '../../tools/tool.ts';
import type { StepRole } from '../format/plan.ts';
import { type Attachment, tooLarge } from './inputs.ts';
import { metered, type Tally } from './meter.ts';
import type { RoleModel, StepJob } from './run-context.ts';
import type { Extracted } from './sources.ts';

const MAX_TRIES = 3;

export interface RoleRequest {
  stepRole: StepRole;
  content: string;
  attachments: Attachment[];
  tally: Tally;
  /** Called when the limits admit the first request. */
  onStart(): void;
  /** Called with the last reply, whether or not it is accepted. */
  onReply(text: string): void;
  /** Finds the code in an answer, if the output is to hold code. */
  extract?(text: string): Extracted<unknown>;
}

interface RoleReply {
  text: string;
  data?: unknown;
}

/** One turn. It throws unless the role answered, with all its writes made. */
async function ask(agent: Agent, { content, onReply }: RoleRequest, signal: AbortSignal): Promise<RoleReply> {
  const results: ToolResult[] = [];
  const { end, text, data } = await finalAnswer(agent, { content }, signal, (event) => {
    if (event.type === 'tool_result') results.push(event.result);
  });
  onReply(text);
  if (end.reason !== 'stop' && signal.aborted) throw signal.reason;
  if (results.some(({ denied }) => denied)) {
    const tools = agent.tools.map(({ name }) => name);
    (await import('./denials.ts')).checkNoWriteDenied(agent.gate, tools, results);
  }
  if (end.reason !== 'stop') throw turnFailure(end, 'max_turns');
  if (!text.trim()) throw new TillerError('The model gave an empty answer.');
  return { text, data };
}

/** Asks again while it is unclear which code in the answer belongs in which file. */
async function askUntilClear(agent: Agent, request: RoleRequest, signal: AbortSignal): Promise<RoleReply> {
  let reply = await ask(agent, request, signal);
  for (let tries = 1; ; tries++) {
    const { value, doubt } = request.extract?.(reply.text) ?? {};
    if (!doubt || (tries > 1 && value !== undefined)) return reply;
    if (tries === MAX_TRIES)
      throw new TillerError(`No answer had clear code in ${tries} tries. The model was told: ${doubt}`);
    reply = await ask(agent, { ...request, content: doubt }, signal);
  }
}

/** Runs a role's agent until it answers. The timeout starts at its first request. */
export async function converse({ ctx, step }: StepJob, request: RoleRequest): Promise<RoleReply> {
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
    return await askUntilClear(agent, request, controller.signal);
  } catch (error) {
    throw error instanceof ModelError && error.kind === 'overflow' ? tooLarge(error.message, attachments) : error;
  } finally {
    clearTimeout(timer);
    ctx.signal.removeEventListener('abort', cancel);
  }
}

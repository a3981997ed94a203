import { type FinalAnswer, finalAnswer } from '../../agent/answer.ts';
import { turnFailure } from '../../agent/turn.ts';
import type { Agent } from '../../agent/types.ts';
import { type Message, ModelError } from '../../model/types.ts';
import { TillerError } from '../../system/errors.ts';
import { count, estimateTokens } from '../../system/text.ts';
import type { StepRole } from '../format/plan.ts';
import type { CallOutcome } from './denials.ts';
import { type Attachment, tooLarge } from './inputs.ts';
import { metered, type Tally } from './meter.ts';
import type { StoredDraft } from './results.ts';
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
  draft?: StoredDraft;
}

/** Runs one turn of a role, in the user's folder or in a draft. */
export type TurnRunner = (
  content: string,
  signal: AbortSignal,
  onResult: (result: CallOutcome) => void,
) => Promise<FinalAnswer & Pick<RoleReply, 'draft'>>;

interface Speaker {
  agent: Agent;
  runTurn: TurnRunner;
}

const inPlace =
  (agent: Agent): TurnRunner =>
  (content, signal, onResult) =>
    finalAnswer(agent, { content }, signal, (event) => event.type === 'tool_result' && onResult(event.result));

/** One turn. It throws unless the role answered, with all its writes made. */
async function ask(
  { agent, runTurn }: Speaker,
  { content, onReply }: RoleRequest,
  signal: AbortSignal,
): Promise<RoleReply> {
  const results: CallOutcome[] = [];
  const { end, text, data, draft } = await runTurn(content, signal, (result) => results.push(result));
  onReply(text);
  if (end.reason !== 'stop' && signal.aborted) throw signal.reason;
  if (results.some(({ denied }) => denied)) {
    const tools = agent.tools.map(({ name }) => name);
    (await import('./denials.ts')).checkNoWriteDenied(agent.gate, tools, results);
  }
  if (end.reason !== 'stop') throw turnFailure(end, 'max_turns');
  if (!text.trim()) throw new TillerError('The model gave an empty answer.');
  return { text, data, draft };
}

/** Asks again while it is unclear which code in the answer belongs in which file. */
async function askUntilClear(speaker: Speaker, request: RoleRequest, signal: AbortSignal): Promise<RoleReply> {
  let reply = await ask(speaker, request, signal);
  for (let tries = 1; ; tries++) {
    const { value, doubt } = request.extract?.(reply.text) ?? {};
    if (!doubt || (tries > 1 && value !== undefined)) return reply;
    if (tries === MAX_TRIES)
      throw new TillerError(`No answer had clear code in ${tries} tries. The model was told: ${doubt}`);
    reply = await ask(speaker, { ...request, content: doubt }, signal);
  }
}

/** Runs a role's agent until it answers. The timeout starts at its first request. */
export async function converse(job: StepJob, request: RoleRequest): Promise<RoleReply> {
  const { ctx, step } = job;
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
    const runTurn = step.draft
      ? await (await import('./drafts.ts')).inDraft(job, stepRole.role, agent)
      : inPlace(agent);
    return await askUntilClear({ agent, runTurn }, request, controller.signal);
  } catch (error) {
    throw error instanceof ModelError && error.kind === 'overflow' ? tooLarge(error.message, attachments) : error;
  } finally {
    clearTimeout(timer);
    ctx.signal.removeEventListener('abort', cancel);
  }
}

// Has an agent make an attempt in a draft. The model and the user stay in this process, so that one budget and one
// queue of questions serve all the attempts.
import { join } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { runChild } from '../../drafts/child.ts';
import { recordOutcome } from '../../drafts/outcome.ts';
import { type Draft, type DraftStore, draftFolder, saveDraft, withDraft } from '../../drafts/store.ts';
import { isWithin } from '../../gate/paths.ts';
import type { Mode, Proposal } from '../../gate/types.ts';
import { addUsage, ModelError, type ModelRequest, type Usage } from '../../model/types.ts';
import { type SessionStore, sessionStore } from '../../session/store.ts';
import { errorMessage, TillerError } from '../../system/errors.ts';
import { stateFolder } from '../../system/folders.ts';
import type { Agent } from '../types.ts';
import {
  type AttemptEvent,
  type AttemptResult,
  INTERRUPTED,
  type Reply,
  type SupervisorCalls,
  unpackProposal,
  type WorkerTask,
} from './protocol.ts';

export interface AttemptRequest extends Pick<WorkerTask, 'message' | 'isSubAgent'> {
  /** The agent as it would work in the user's own folder. Its approver's `ask` must also show the proposal. */
  agent: Pick<Agent, 'model' | 'gate' | 'origin' | 'maxTokens' | 'schema'>;
  store: DraftStore;
  draft: Draft;
  /** What the user chose, if anything. */
  mode: Mode | undefined;
  /** It starts a new conversation. */
  restart?: boolean;
  onEvent(event: AttemptEvent): void;
}

export interface AttemptReport extends AttemptResult {
  /** With its new outcome. */
  draft: Draft;
  usage: Usage;
  /** What stopped it, if that was thrown in this process and is not the model's failure, such as a spent budget. */
  failure?: unknown;
}

/** The sessions of the folder that a draft was made in. In a draft, a place in the workspace would be the draft's copy. */
export function sessionsFor(
  { workspace }: DraftStore,
  { cwd }: Pick<Draft, 'cwd'>,
  { global }: Settings,
): SessionStore {
  const folder = isWithin(workspace, global.sessions_dir) ? join(stateFolder(), 'sessions') : global.sessions_dir;
  return sessionStore(folder, join(workspace, cwd));
}

export function conversationOf(store: DraftStore, draft: Draft, settings: Settings): WorkerTask['session'] {
  if (draft.session) return { store: sessionsFor(store, draft, settings), name: draft.session };
  return {
    store: { cwd: join(store.workspace, draft.cwd), folder: draftFolder(store, draft.id) },
    name: 'conversation',
  };
}

const marked = (proposal: Proposal, { id }: Draft): Proposal =>
  'reason' in proposal ? { ...proposal, reason: `${proposal.reason}, in draft #${id}` } : proposal;

/** The calls that a worker can make. They add to `tally`, and end when `signal` is aborted. */
function supervisor(
  { agent, draft, onEvent }: AttemptRequest,
  tally: Pick<AttemptReport, 'usage' | 'failure'>,
  signal: AbortSignal,
): SupervisorCalls {
  const questions = new Map<number, AbortController>();
  async function reply(request: ModelRequest): Promise<Reply> {
    for await (const event of agent.model.stream(request, signal)) if (event.type === 'finish') return event;
    throw new ModelError('transient', 'The reply was cut off before its end.');
  }
  return {
    async generate(request) {
      try {
        const finish = await reply(request);
        if (finish.type === 'finish') addUsage(tally.usage, finish.usage ?? { input: 0, output: 0, cost: Number.NaN });
        return finish;
      } catch (error) {
        if (!(error instanceof ModelError)) tally.failure ??= error;
        return { ...(error instanceof ModelError && error), type: 'failure', message: errorMessage(error) };
      }
    },
    async ask(id, proposal) {
      const question = new AbortController();
      questions.set(id, question);
      const shown = marked(unpackProposal(proposal), draft);
      return (await agent.gate.approver.ask?.(shown, AbortSignal.any([signal, question.signal]))) ?? { choice: 'no' };
    },
    withdraw(id) {
      questions.get(id)?.abort();
      questions.delete(id);
    },
    report: onEvent,
  };
}

function taskOf({ agent, store, draft, message, isSubAgent, restart }: AttemptRequest): WorkerTask {
  const { origin, gate, maxTokens, schema } = agent;
  const { id, small, canEdit, contextTokens } = agent.model;
  return {
    ...{ tools: origin.tools, role: origin.role, maxTokens, schema, message, isSubAgent },
    model: { id, small, canEdit, contextTokens },
    session: { ...conversationOf(store, draft, origin.settings), restart },
    canAsk: gate.approver.ask !== undefined,
  };
}

/** A timeout gives its reason. */
const stoppedBy = ({ reason }: AbortSignal): AttemptResult =>
  reason instanceof TillerError ? { verdict: 'stopped', message: reason.message } : INTERRUPTED;

/** Whatever happens to the attempt, the draft is kept, with its outcome. */
export function attemptInDraft(request: AttemptRequest, signal: AbortSignal): Promise<AttemptReport> {
  const { agent, store, mode } = request;
  return withDraft(store, request.draft.id, async ({ applied }) => {
    const draft = { ...request.draft, applied };
    const started = Date.now();
    const tally = { usage: { input: 0, output: 0, cost: 0 } };
    const ended = new AbortController();
    const calls = supervisor(request, tally, AbortSignal.any([signal, ended.signal]));
    saveDraft(store, { ...draft, outcome: undefined, expiresAt: undefined });
    const { gate, origin } = agent;
    const child = { store, draft, mode, gate, calls, settings: origin.settings, task: taskOf(request) };
    const given = await runChild<WorkerTask, AttemptResult>({ ...child, command: 'draft-worker' }, signal).catch(
      (error): AttemptResult => ({ verdict: 'stopped', message: errorMessage(error) }),
    );
    const result = { ...tally, ...(signal.aborted && given.verdict === 'stopped' ? stoppedBy(signal) : given) };
    ended.abort();
    const effort = { ...result, cost: tally.usage.cost, ms: Date.now() - started };
    return { ...result, draft: await recordOutcome(store, draft, effort) };
  });
}

// The process of one attempt. Its requests to the model and its questions go through `supervise.ts`, in its parent.
import type { BirpcReturn } from 'birpc';
import { connectParent, type DraftPlace } from '../../drafts/child.ts';
import type { Approver } from '../../gate/types.ts';
import { type Model, ModelError } from '../../model/types.ts';
import { openSession } from '../../session/session.ts';
import { EXIT, errorMessage, TillerError } from '../../system/errors.ts';
import type { Host } from '../../system/host.ts';
import { unlessAborted } from '../../tools/abort.ts';
import { buildAgent, openRuntime } from '../build.ts';
import { runAttempt } from './attempt.ts';
import { enterDraft } from './enter.ts';
import { type AttemptResult, INTERRUPTED, packProposal, type WorkerParent, type WorkerTask } from './protocol.ts';

type Parent = BirpcReturn<WorkerParent>;

function modelOf(parent: Parent, { model }: WorkerTask): Model {
  const stream: Model['stream'] = async function* (request, signal) {
    const tools = request.tools?.map(({ name, description, parameters }) => ({ name, description, parameters }));
    const reply = await unlessAborted(parent.generate({ ...request, tools }), signal);
    if (reply.type === 'finish') yield reply;
    else throw reply.kind ? Object.assign(new ModelError(reply.kind, ''), reply) : new TillerError(reply.message);
  };
  return { ...model, stream };
}

function approverOf(parent: Parent, { canAsk }: WorkerTask): Approver {
  let asked = 0;
  const ask: Approver['ask'] = (proposal, signal) => {
    const id = ++asked;
    return unlessAborted(parent.ask(id, packProposal(proposal)), signal).finally(() => parent.withdraw.asEvent(id));
  };
  return { show() {}, ask: canAsk ? ask : undefined };
}

async function attempt(
  parent: Parent,
  place: DraftPlace,
  task: WorkerTask,
  signal: AbortSignal,
): Promise<AttemptResult> {
  const { role, maxTokens, schema, message, session } = task;
  const onEvent = parent.report.asEvent;
  // Applying is the step that can be undone.
  const approver = approverOf(parent, task);
  const { settings, gate } = enterDraft(place, {
    approver,
    saveSetting: parent.saveSetting,
    noUndo: true,
    inDraft: 'attempt',
  });
  const notice = (text: string): void => void onEvent({ type: 'notice', message: text });
  const host: Host = { notice, confirm: async () => false, progress() {} };
  const runtime = openRuntime(settings, gate, () => host);
  const conversation = openSession(session.store, session.name, { restart: session.restart, notice });
  try {
    const isAvailable = (name: string): boolean => name in settings.tools || !(name in place.settings.tools);
    const tools = task.tools?.filter(isAvailable);
    const agent = buildAgent(runtime, { model: modelOf(parent, task), conversation, canDiscard: true, tools, role });
    Object.assign(agent, { schema, maxTokens: maxTokens ?? agent.maxTokens });
    if (task.isSubAgent) {
      agent.tools = agent.tools.filter((tool) => 'tools' in tool || !tool.delegates);
      agent.hooks = agent.hooks.filter(({ event }) => event !== 'turn_end');
    }
    const { check, layers } = place.draft;
    return await runAttempt({ agent, message, check, layers, signal, onEvent });
  } finally {
    conversation.close();
    await runtime.close();
  }
}

export default async function worker({ signal }: { signal: AbortSignal }): Promise<number> {
  const parent = connectParent<WorkerParent>();
  const { place, task } = await parent.task();
  const result = await attempt(parent, place, task, signal).catch(
    (error): AttemptResult => (signal.aborted ? INTERRUPTED : { verdict: 'stopped', message: errorMessage(error) }),
  );
  await parent.finish(result);
  return EXIT.done;
}

// Runs attempts side by side, within one budget, and offers to apply the best.
import { relative } from 'node:path';
import type { AttemptEvent } from '../../agent/draft/protocol.ts';
import { attemptInDraft } from '../../agent/draft/supervise.ts';
import { cwdOf } from '../../drafts/child.ts';
import { hasMoved } from '../../drafts/layers.ts';
import { ranked } from '../../drafts/rank.ts';
import { type Draft, readDraft } from '../../drafts/store.ts';
import { addUsage, type Model, type Usage } from '../../model/types.ts';
import { EXIT, TillerError } from '../../system/errors.ts';
import { allFinished } from '../../system/finished.ts';
import { draftTable, showProgress, VERDICT_LABELS } from '../../terminal/drafts.ts';
import { canAsk } from '../../terminal/host.ts';
import { writeJson } from '../../terminal/json.ts';
import { callSummary } from '../../terminal/plain.ts';
import { queueQuestions } from '../../terminal/questions.ts';
import { notice, say } from '../../terminal/status.ts';
import { connect, modeOfFlags } from '../context.ts';
import { type DraftContext, tellIfNoSandbox } from './open.ts';
import { reviewAndApply } from './review.ts';

/** The model of each name. Undefined is that of the settings. */
export type ModelsByName = Map<string | undefined, Model>;

/** Call it first, so that a wrong name or a missing key is reported before anything is copied. */
export async function connectAll(context: DraftContext, names: (string | undefined)[]): Promise<ModelsByName> {
  const models: ModelsByName = new Map();
  for (const name of new Set(names)) models.set(name, await connect(context.invocation, context.settings, name));
  return models;
}

/** No request starts once the attempts together have `spent` the budget. */
function budgeted(model: Model, { settings }: DraftContext, spent: Usage): Model {
  const { usd, tokens = Number.POSITIVE_INFINITY } = settings.global.budget ?? {};
  const stream: Model['stream'] = async function* (request, signal) {
    const { input, output, cost = 0 } = spent;
    if (usd !== undefined && Number.isNaN(cost))
      throw new TillerError("The budget is in dollars, but a model's price is unknown.");
    if (input + output >= tokens || (usd !== undefined && cost >= usd)) throw new TillerError('The budget is spent.');
    for await (const event of model.stream(request, signal)) {
      if (event.type === 'finish') addUsage(spent, event.usage ?? { input: 0, output: 0, cost: Number.NaN });
      yield event;
    }
  };
  const { id, small, canEdit, contextTokens } = model;
  return { id, small, canEdit, contextTokens, stream };
}

async function runAll(context: DraftContext, drafts: Draft[], models: ModelsByName, message: string): Promise<Draft[]> {
  const { store, settings, gate, invocation } = context;
  const { flags, signal } = invocation;
  const mode = modeOfFlags(flags);
  await tellIfNoSandbox(mode, signal);
  const spent: Usage = { input: 0, output: 0 };
  const progress = showProgress(!flags.json);
  const { approverIn, whenFree } = queueQuestions(gate.cwd, true, signal);

  async function runOne(draft: Draft): Promise<Draft> {
    const { id } = draft;
    function onEvent(event: AttemptEvent): void {
      if (event.type === 'request') progress.set(id, 'Thinking');
      if (event.type === 'check') progress.set(id, 'Running the check');
      if (event.type === 'tool_call') progress.set(id, callSummary(event.call));
      if (event.type === 'notice') whenFree(() => notice(`  #${id}: ${event.message}`));
    }
    progress.set(id, 'Starting');
    const agent = {
      model: budgeted(models.get(draft.model) as Model, context, spent),
      gate: { ...gate, approver: approverIn(cwdOf(store, draft)) },
      origin: { settings },
    };
    const report = await attemptInDraft({ agent, store, draft, mode, message, onEvent }, signal);
    progress.set(id, VERDICT_LABELS[report.verdict], true);
    return report.draft;
  }

  return allFinished(drafts.map(runOne)).finally(progress.close);
}

export const draftEvent = ({ id, task, check, model, role, outcome, expiresAt }: Draft): object => ({
  type: 'draft',
  ...{ id, task, check, model, role, ...outcome, expiresAt },
});

/** Shows the table, and on a terminal offers to apply the best. Returns the exit status. */
export async function offerBest(context: DraftContext, drafts: Draft[]): Promise<number> {
  const { store, invocation } = context;
  const { flags, cwd, signal } = invocation;
  // One that ended early may have been applied or dropped from another terminal.
  const results = ranked(drafts.flatMap(({ id }) => readDraft(store, id) ?? []));
  const [best] = results;
  if (!best) return EXIT.done;
  if (flags.json) results.map(draftEvent).forEach(writeJson);
  else process.stdout.write(`${draftTable(results)}\n`);
  for (const layer of best.layers.filter((each) => hasMoved(store, best, each)))
    notice(
      `  Your ${relative(cwd, `${store.workspace}/${layer}`)} has changed since the drafts began, and they see those changes.`,
    );
  const isGood = best.outcome?.verdict === 'passed' || best.outcome?.verdict === 'finished';
  const offers = isGood && canAsk() && !flags.json && !signal.aborted;
  const lead = best.applied ? undefined : 'Your folder is untouched. ';
  if (!offers || !(await reviewAndApply(context, best, { ask: true, lead })))
    say('  `tiller drafts` lists the drafts, to diff, apply, continue or drop.');
  return isGood ? EXIT.done : EXIT.failed;
}

export async function runAndOffer(...args: Parameters<typeof runAll>): Promise<number> {
  return offerBest(args[0], await runAll(...args));
}

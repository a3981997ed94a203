import { shellQuote } from '../../system/text.ts';
import { renderTemplate } from '../format/template.ts';
import type { Receipt } from '../schedule/types.ts';
import { paragraphs, showAttachments, tagged } from './brief.ts';
import { readInputs } from './inputs.ts';
import { type JobResult, loadShared, putJson } from './results.ts';
import { hashOf, jobName, report, type StepJob } from './run-context.ts';
import { Halt } from './stop.ts';

export interface ApprovalDecision {
  approved: boolean;
  note?: string;
}

/** What the person is shown: the step's input, or else the results of the steps just before it. */
async function contentOf(job: StepJob): Promise<string> {
  const { ctx, step, scope } = job;
  if (step.input.length) return showAttachments(await readInputs(job));
  const earlier = step.after.map(async (name) => {
    const result = scope.steps[name]?.result;
    return result && tagged('earlier_step', name, (await loadShared(ctx, result)).text);
  });
  return paragraphs(await Promise.all(earlier));
}

export async function askPerson(job: StepJob): Promise<Receipt> {
  const { ctx, step, bindings } = job;
  const { store } = ctx;
  const start = Date.now();
  const question = await renderTemplate(step.approve ?? '', bindings);
  const content = await contentOf(job);
  const approval = `approval ${jobName(job)} ${hashOf(JSON.stringify([question, content]))}`;
  const shown = ctx.gate.secrets.mask(content);
  const input = await store.put(paragraphs([shown, question]));
  let decision = await store.recall<ApprovalDecision>(approval);
  const remembered = decision !== undefined;
  if (!decision && ctx.run.dry) throw new Halt('planned', 'it asks for approval');
  if (!decision && ctx.confirm) {
    decision = { approved: await ctx.confirm(question, shown) };
    // A no on the terminal may only mean "not now", so it is asked again.
    if (decision.approved) await store.remember(approval, decision);
  }
  if (!decision) {
    const message = `${question} Answer with \`tiller approve ${shellQuote(step.name)}\`, then run again.`;
    report(job, start, { status: 'paused', message, input, approval });
    return { status: 'paused', ok: false };
  }
  const { approved, note = '' } = decision;
  const message = `${approved ? 'approved' : 'rejected'}${note && `: ${note}`}`;
  const goesOn = approved || step.allow_failure;
  const status = remembered ? 'cached' : 'done';
  report(job, start, { status: goesOn ? status : 'refused', message, input, approval, ok: approved });
  if (!goesOn) return { status: 'refused', ok: false };
  const result: JobResult = { text: await store.put(note), answers: [], data: { approved, note }, files: {} };
  return { status: 'done', ok: approved, result: await putJson(store, result) };
}

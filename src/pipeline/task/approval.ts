import { shellQuote } from '../../system/text.ts';
import { render } from '../format/template.ts';
import type { Receipt } from '../schedule/types.ts';
import { paragraphs, showAttachments, tagged } from './brief.ts';
import { hashOf } from './hash.ts';
import { readInputs } from './inputs.ts';
import { loadShared, putJson, type Single } from './results.ts';
import { type Job, jobName, report } from './site.ts';
import { Halt } from './stop.ts';

export interface Verdict {
  approved: boolean;
  note?: string;
}

/** The step's input; with none, what the steps just before it gave. */
async function contentOf(job: Job): Promise<string> {
  const { site, step, scope } = job;
  if (step.input.length) return showAttachments(await readInputs(job));
  const earlier = step.after.map(async (name) => {
    const result = scope.steps[name]?.result;
    return result && tagged('earlier_step', name, (await loadShared(site, result)).text);
  });
  return paragraphs(await Promise.all(earlier));
}

export async function askPerson(job: Job): Promise<Receipt> {
  const { site, step, bindings } = job;
  const { store } = site;
  const start = Date.now();
  const question = await render(step.approve ?? '', bindings);
  const content = await contentOf(job);
  const approval = `approval ${jobName(job)} ${hashOf(JSON.stringify([question, content]))}`;
  const shown = site.gate.secrets.mask(content);
  const input = await store.put(paragraphs([shown, question]));
  let verdict = await store.recall<Verdict>(approval);
  const remembered = verdict !== undefined;
  if (!verdict && site.run.dry) throw new Halt('planned', 'it asks for approval');
  if (!verdict && site.confirm) {
    verdict = { approved: await site.confirm(question, shown) };
    // A no on the terminal may only mean "not now", so it is asked again.
    if (verdict.approved) await store.remember(approval, verdict);
  }
  if (!verdict) {
    const message = `${question} Answer with \`tiller approve ${shellQuote(step.name)}\`, then run again.`;
    report(job, start, { status: 'paused', message, input, approval });
    return { status: 'paused', ok: false };
  }
  const { approved, note = '' } = verdict;
  const message = `${approved ? 'approved' : 'rejected'}${note && `: ${note}`}`;
  const goesOn = approved || step.allow_failure;
  report(job, start, { status: goesOn ? (remembered ? 'cached' : 'done') : 'refused', message, input, approval });
  if (!goesOn) return { status: 'refused', ok: false };
  const result: Single = { text: await store.put(note), answers: [], data: { approved, note }, files: {} };
  return { status: 'done', ok: approved, result: await putJson(store, result) };
}

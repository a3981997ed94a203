import { hash } from 'node:crypto';
import { Html, html, markdownLineToHtml, markdownToHtml } from '../../system/html.ts';
import { count, formatNumber } from '../../system/text.ts';
import { anchorOf, graph, timeline } from './figures.ts';
import {
  formatMoment,
  openingSummaries,
  problemsOf,
  type RunReport,
  type StepReport,
  type TaskReport,
  taskTitle,
  usageRows,
} from './run.ts';
import { STYLE } from './style.ts';
import { formatCounts, formatTime, formatTotalCost, statusWord, totalOf, USAGE_HEADINGS } from './totals.ts';

const PAGE_SIZE = 100;
const MAX_PROBLEMS = 50;
/**
 * Each page of tasks is inside a `noscript`, which a browser leaves unparsed until this script unpacks it on opening.
 * With scripts off it is parsed at once, so the report is complete either way.
 */
const UNPACK = `addEventListener('toggle',({target})=>{const held=target.querySelector(':scope>noscript');if(held)held.outerHTML=held.textContent},true)`;
const POLICY = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash('sha256', UNPACK, 'base64')}'; base-uri 'none'; form-action 'none'`;

const pill = (status: string): Html =>
  html`<span class="pill ${status}">${status === 'blocked' ? 'skipped' : statusWord(status)}</span>`;

function taskDetails(task: TaskReport, step: StepReport, open: boolean): Html {
  const { usage, input, output, message } = task;
  const used = usage && task.calls ? `${count(usage.input + usage.output, 'token')} · ` : '';
  const title = taskTitle(task) || (step.kind === 'run' ? 'command' : step.name);
  const shown = output && (step.kind === 'run' ? html`<pre>${output}</pre>` : new Html(markdownToHtml(output)));
  return html`<details${open && html` open`}><summary><b>${title}</b>${pill(task.status)}<span class="quiet end">${used}${formatTime(task.ms)}</span></summary>
<div class="body"><div class="quiet">${[task.model, message].filter(Boolean).join(' · ')}</div>
${shown && html`<div class="label">Output</div><div class="output">${shown}</div>`}
${input && html`<div class="label">Input</div><pre class="input">${input}</pre>`}</div></details>`;
}

function pagesOf(step: StepReport): Html[] {
  const { tasks } = step;
  const order = tasks.toSorted((a, b) => Number(b.status === 'failed') - Number(a.status === 'failed'));
  if (tasks.length <= PAGE_SIZE) return tasks.map((task) => taskDetails(task, step, false));
  // At most 20 pages are listed, so that a step of any size fits on a few screens.
  const size = PAGE_SIZE * Math.ceil(tasks.length / PAGE_SIZE / 20);
  return Array.from({ length: Math.ceil(tasks.length / size) }, (_, page) => {
    const own = order.slice(page * size, (page + 1) * size);
    const range = `${formatNumber(page * size + 1)} to ${formatNumber(page * size + own.length)}`;
    return html`<details class="page"><summary>Tasks ${range}<span class="quiet end">${formatCounts(totalOf(own))}</span></summary>
<noscript>${own.map((task) => taskDetails(task, step, false))}</noscript></details>`;
  });
}

function stepCard(run: RunReport, step: StepReport): Html {
  const isLast = step === run.steps.at(-1) && step.tasks.length === 1;
  const facts = [step.tasks.length > 1 && formatCounts(step.total), step.spans.length > 0 && formatTime(step.ms)];
  return html`<section class="card step" id="${anchorOf(run, step.name)}"><header><h3>${step.group && html`<span class="quiet">${step.group} / </span>`}${step.name}</h3>${pill(step.status)}
<span class="quiet end">${facts.filter(Boolean).join(' · ')}</span></header>
${isLast ? step.tasks.map((task) => taskDetails(task, step, true)) : pagesOf(step)}</section>`;
}

function row(run: RunReport, task: TaskReport, heading: Html, text: Html | string | undefined): Html {
  const where = [task.item, task.round && `round ${task.round}`, `at ${formatTime(task.start - run.start)}`];
  return html`<div><div>${heading}<span class="quiet"><a href="#${anchorOf(run, task.step)}">${task.step}</a> · ${where.filter(Boolean).join(' · ')}</span></div><p>${text}</p></div>`;
}

function opening(run: RunReport): Html {
  const summaries = openingSummaries(run).map((task) =>
    row(run, task, html`<b>${task.role}</b>`, new Html(markdownLineToHtml(task.summary ?? ''))),
  );
  const problems = problemsOf(run);
  const listed = problems
    .slice(0, MAX_PROBLEMS)
    .map((task) => row(run, task, html`<b>${task.role ?? task.step}</b> ${pill(task.status)}`, task.message));
  const more =
    problems.length > MAX_PROBLEMS && html`<div>and ${formatNumber(problems.length - MAX_PROBLEMS)} more, below</div>`;
  return html`${summaries.length > 0 && html`<h2>Summaries</h2><div class="card rows">${summaries}</div>`}
${listed.length > 0 && html`<h2>Needs attention</h2><div class="card rows problems">${listed}${more}</div>`}`;
}

function headline({ total, ms }: RunReport): Html[] {
  const figures = [
    ['Time', formatTime(ms), count(total.calls, 'model call')],
    ['Tasks', formatNumber(total.tasks), formatCounts(total)],
    [
      'Tokens',
      formatNumber(total.input + total.output),
      `${formatNumber(total.input)} in, ${formatNumber(total.output)} out`,
    ],
    ['Cost', formatTotalCost(total.cost), Number.isFinite(total.cost) ? 'in this run' : 'a model has no known price'],
  ];
  return figures.map(
    ([label, value, note]) =>
      html`<div class="card pad"><span class="label">${label}</span><b>${value}</b><span class="quiet">${note}</span></div>`,
  );
}

/** A self-contained page, whose content security policy forbids every request. */
export function htmlReport(run: RunReport): string {
  const cells = (tag: Html, values: string[]): Html =>
    html`<tr>${values.map((value) => html`<${tag}>${value}</${tag}>`)}</tr>`;
  const prompts = run.roles.map(
    ({ role, model, system }) =>
      html`<details><summary><b>${role}</b><span class="quiet end">${model}</span></summary><div class="body"><pre>${system}</pre></div></details>`,
  );
  const paged = run.steps.some(({ tasks }) => tasks.length > PAGE_SIZE);
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width,initial-scale=1"><meta http-equiv="x-dns-prefetch-control" content="off">
<title>${run.pipeline}: ${run.status}</title><style>${new Html(STYLE)}</style>${paged && html`<script>${new Html(UNPACK)}</script>`}</head>
<body><main><div class="label">Pipeline report</div><h1>${run.pipeline}${pill(run.status)}</h1>
<div class="quiet">${formatMoment(run.start)}${run.resumed && ' · resumes an earlier run'}</div>
<div class="figures">${headline(run)}</div>${opening(run)}
<h2>Graph</h2><div class="card pad scroll">${graph(run)}</div>
<h2>Timeline</h2><div class="card pad">${timeline(run)}</div>
<h2>Tokens and cost</h2><div class="card scroll"><table class="usage">${cells(html`th`, USAGE_HEADINGS)}${usageRows(run).map((values) => cells(html`td`, values))}</table></div>
<h2>Steps</h2>${run.steps.map((step) => stepCard(run, step))}
${prompts.length > 0 && html`<h2>Roles</h2><section class="card step"><header><h3>System prompts</h3></header>${prompts}</section>`}
<footer class="quiet">Made by Tiller · run ${run.run}</footer></main></body></html>
`.source;
}

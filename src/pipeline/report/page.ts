import { hash } from 'node:crypto';
import { Html, html, markdownLineToHtml, markdownToHtml } from '../../system/html.ts';
import { count, formatNumber } from '../../system/text.ts';
import { anchorOf, graph, timeline } from './figures.ts';
import { FILTER_SCRIPT, gridCard } from './grid-page.ts';
import { batchGrid, COMPARISON_HEADINGS, changesGrid, comparisonRows, formatBatch, formatChanges } from './grids.ts';
import { formatItems } from './problems.ts';
import { formatMoment, openingSummaries, usageRows, verdictOf } from './run.ts';
import { costNote } from './series.ts';
import { formatLoop, taskTitle } from './steps.ts';
import { STYLE } from './style.ts';
import { formatCounts, formatTime, formatTotalCost, statusWord, totalOf, USAGE_HEADINGS } from './totals.ts';
import type { Comparison, Problem, RunReport, StepReport, TaskReport } from './types.ts';

const PAGE_SIZE = 100;
const MAX_PROBLEMS = 10;
const MAX_NOTICES = 10;
/**
 * Each page of tasks is inside a `noscript`, which a browser leaves unparsed until this script unpacks it on opening.
 * With scripts off it is parsed at once, so the report is complete either way.
 */
const UNPACK = `addEventListener('toggle',({target})=>{const held=target.querySelector(':scope>noscript');if(held)held.outerHTML=held.textContent},true)`;
const SCRIPT = `${UNPACK};${FILTER_SCRIPT}`;
const POLICY = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash('sha256', SCRIPT, 'base64')}'; base-uri 'none'; form-action 'none'`;

const pill = (status: string): Html =>
  html`<span class="pill ${status}">${status === 'blocked' ? 'skipped' : statusWord(status)}</span>`;

function taskDetails(task: TaskReport, step: StepReport, open: boolean): Html {
  const { usage, input, output, message, refusedReply, data } = task;
  const used = usage && task.calls ? `${count(usage.input + usage.output, 'token')} · ` : '';
  const title = taskTitle(task) || (step.kind === 'run' ? 'command' : step.name);
  const isVerbatim = step.kind === 'run' || data !== undefined;
  const shown = output && (isVerbatim ? html`<pre>${output}</pre>` : new Html(markdownToHtml(output)));
  return html`<details${open && html` open`}><summary><b>${title}</b>${pill(task.status)}<span class="quiet end">${used}${formatTime(task.ms)}</span></summary>
<div class="body"><div class="quiet">${[task.model, message].filter(Boolean).join(' · ')}</div>
${refusedReply && html`<div class="label">Refused reply</div><pre>${refusedReply}</pre>`}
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
  const facts = [
    step.loop && formatLoop(step),
    step.tasks.length > 1 && formatCounts(step.total),
    step.spans.length > 0 && formatTime(step.ms),
  ];
  return html`<section class="card step" id="${anchorOf(run, step.name)}"><header><h3>${step.group && html`<span class="quiet">${step.group} / </span>`}${step.name}</h3>${pill(step.status)}
<span class="quiet end">${facts.filter(Boolean).join(' · ')}</span></header>
${isLast ? step.tasks.map((task) => taskDetails(task, step, true)) : pagesOf(step)}</section>`;
}

const stepLink = (run: RunReport, name: string): Html => html`<a href="#${anchorOf(run, name)}">${name}</a>`;

const section = (heading: string, content: Html | Html[]): Html =>
  Array.isArray(content) && !content.length ? html`` : html`<h2>${heading}</h2>${content}`;

/** Tiller's own messages mark names and commands with backticks. Nothing else in them is Markdown. */
const withCode = (message: string): Html[] =>
  message.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? html`<code>${part}</code>` : html`${part}`));

function problemCard(run: RunReport, problem: Problem, previous: Problem | undefined): Html {
  const { step, role, status, message, condition, evidence, allowed, next } = problem;
  const facts = [role, formatItems(problem), allowed && 'the run went on'].filter(Boolean).join(' · ');
  const isRepeated = JSON.stringify(previous?.next) === JSON.stringify(next);
  const advice = html`<p>${withCode(next.advice)}</p><pre class="command">${next.commands.join('\n')}</pre>`;
  return html`<section class="card pad problem ${status}"><header><h3>${step ? stepLink(run, step) : 'The run'}</h3>${pill(status)}<span class="quiet">${facts}</span></header>
<p>${withCode(message)}</p>${condition && html`<p>Unmet condition: <code>${condition}</code></p>`}
${evidence.map(({ title, text }) => html`<div class="quiet">${title}</div><pre class="evidence" tabindex="0">${text}</pre>`)}${!isRepeated && advice}</section>`;
}

function problemCards(run: RunReport): Html[] {
  const { problems } = run;
  const cards = problems.slice(0, MAX_PROBLEMS).map((problem, at) => problemCard(run, problem, problems[at - 1]));
  const more = problems.length - cards.length;
  return more ? [...cards, html`<p class="quiet">The steps below have ${formatNumber(more)} more.</p>`] : cards;
}

function summaryRow(run: RunReport, task: TaskReport): Html {
  const { role, step, round, start, summary = '', data } = task;
  const where = [round && `round ${round}`, `at ${formatTime(start - run.start)}`].filter(Boolean).join(' · ');
  const text = data === undefined ? new Html(markdownLineToHtml(summary)) : summary;
  return html`<div><div><b>${role}</b><span class="quiet">${stepLink(run, step)} · ${where}</span></div><p>${text}</p></div>`;
}

function batchCard(run: RunReport, step: StepReport): Html | [] {
  const heading = html`<h3>${stepLink(run, step.name)}</h3>${pill(step.status)}<span class="end">${formatBatch(step)}</span>`;
  return step.batch ? gridCard(batchGrid(step.batch), heading) : [];
}

function plainTable(kind: string, headings: string[], rows: string[][]): Html {
  const cells = (tag: Html, values: string[]): Html =>
    html`<tr>${values.map((value) => html`<${tag}>${value}</${tag}>`)}</tr>`;
  return html`<div class="card scroll" tabindex="0"><table class="${kind}">${cells(html`th`, headings)}${rows.map((values) => cells(html`td`, values))}</table></div>`;
}

function comparisonSection(comparison: Comparison): Html {
  const cards = comparison.steps.map((step) => {
    const heading = html`<h3>${step.step}</h3><span class="end">${formatChanges(step)}</span>`;
    if (step.changes.length) return gridCard(changesGrid(step), heading);
    return html`<section class="card step"><header>${heading}</header></section>`;
  });
  const figures = plainTable('compared', COMPARISON_HEADINGS, comparisonRows(comparison));
  return section(`Compared with run ${comparison.before.run}`, [figures, ...cards]);
}

/** The lines in one card, or nothing if there are none. */
const listCard = (lines: Html[]): Html[] => (lines.length ? [html`<div class="card rows">${lines}</div>`] : []);

function headline(run: RunReport): Html[] {
  const { total, ms, wholeCost = total.cost } = run;
  const figures = [
    ['Time', formatTime(ms), count(total.calls, 'model call')],
    ['Tasks', formatNumber(total.tasks), formatCounts(total)],
    [
      'Tokens',
      formatNumber(total.input + total.output),
      `${formatNumber(total.input)} in, ${formatNumber(total.output)} out`,
    ],
    ['Cost', formatTotalCost(wholeCost), costNote(run)],
  ];
  return figures.map(
    ([label, value, note]) =>
      html`<div class="card pad"><span class="label">${label}</span><b>${value}</b><span class="quiet">${note}</span></div>`,
  );
}

/** A self-contained page, whose content security policy forbids every request. */
export function htmlReport(run: RunReport): string {
  const prompts = run.roles.map(
    ({ role, model, system }) =>
      html`<details><summary><b>${role}</b><span class="quiet end">${model}</span></summary><div class="body"><pre>${system}</pre></div></details>`,
  );
  const verdict = verdictOf(run);
  const notices = run.notices.slice(0, MAX_NOTICES).map((notice) => html`<p>${withCode(notice)}</p>`);
  if (run.notices.length > MAX_NOTICES)
    notices.push(html`<p>and ${formatNumber(run.notices.length - MAX_NOTICES)} more</p>`);
  const summaries = openingSummaries(run).map((task) => summaryRow(run, task));
  const batches = run.steps.flatMap((step) => batchCard(run, step));
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width,initial-scale=1"><meta http-equiv="x-dns-prefetch-control" content="off">
<title>${run.pipeline}: ${verdict}</title><style>${new Html(STYLE)}</style><script>${new Html(SCRIPT)}</script></head>
<body><main><div class="label">Pipeline report</div><h1>${run.pipeline}<span class="pill ${verdict === run.status ? verdict : 'paused'}">${verdict}</span></h1>
<div class="quiet">${formatMoment(run.start)}${run.resumed && ' · resumes an earlier run'}</div>
${section('Needs attention', problemCards(run))}${run.comparison && comparisonSection(run.comparison)}
<div class="figures">${headline(run)}</div>${section('Notices', listCard(notices))}
${section('Summaries', listCard(summaries))}${section('Rows', batches)}
<h2>Graph</h2><div class="card pad scroll">${graph(run)}</div>
<h2>Timeline</h2><div class="card pad">${timeline(run)}</div>
<h2>Tokens and cost</h2>${plainTable('usage', USAGE_HEADINGS, usageRows(run))}
<h2>Steps</h2>${run.steps.map((step) => stepCard(run, step))}
${prompts.length > 0 && html`<h2>Roles</h2><section class="card step"><header><h3>System prompts</h3></header>${prompts}</section>`}
<footer class="quiet">Made by Tiller · run ${run.run}</footer></main></body></html>
`.source;
}

import { fenced, formatNumber } from '../../system/text.ts';
import {
  batchGrid,
  COMPARISON_HEADINGS,
  categoriesOf,
  changesGrid,
  comparisonRows,
  formatBatch,
  formatChanges,
  type Grid,
} from './grids.ts';
import { formatItems } from './problems.ts';
import { formatMoment, openingSummaries, usageRows, verdictOf } from './run.ts';
import { costNote } from './series.ts';
import { formatLoop, taskTitle } from './steps.ts';
import { formatCounts, formatTime, formatTotalCost, statusWord, USAGE_HEADINGS } from './totals.ts';
import type { Comparison, Problem, RunReport, StepReport, TaskReport } from './types.ts';

/** Text that stays text on its line, whatever renders the page. */
const inline = (text: string): string => text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>|&]/g, '\\$&');

const verbatim = (text: string): string => fenced(text.trimEnd(), 'text');

function table(headings: string[], rows: string[][]): string {
  return [headings, headings.map(() => '---'), ...rows].map((row) => `| ${row.map(inline).join(' | ')} |`).join('\n');
}

const where = (task: TaskReport): string => inline([task.step, taskTitle(task)].filter(Boolean).join(' · '));

function taskSection(task: TaskReport): (string | undefined)[] {
  const facts = [statusWord(task.status), formatTime(task.ms), task.message].filter(Boolean).join(' · ');
  return [
    `### ${where(task)}`,
    inline(facts),
    task.input && `Input:\n\n${verbatim(task.input)}`,
    task.refusedReply && `Refused reply:\n\n${verbatim(task.refusedReply)}`,
    task.output && `Output:\n\n${verbatim(task.output)}`,
  ];
}

function problemSection(problem: Problem): (string | undefined)[] {
  const { step = 'The run', role, status, message, condition, evidence, allowed, next } = problem;
  return [
    `### ${inline([step, role, status, allowed && 'the run went on'].filter(Boolean).join(' · '))}`,
    inline(formatItems(problem)),
    verbatim(message),
    condition && `Unmet condition: ${inline(condition)}`,
    ...evidence.map(({ title, text }) => `${inline(title)}:\n\n${verbatim(text)}`),
    `${next.advice}\n\n${fenced(next.commands.join('\n'), 'sh')}`,
  ];
}

function gridSection(heading: string, grid: Grid): string[] {
  const counts = categoriesOf(grid).map(({ name, counts }) => {
    const values = counts.map(([value, rows]) => `${value} (${formatNumber(rows)})`);
    return `- ${inline(`${name}: ${values.join(', ')}`)}`;
  });
  const hasNotes = grid.rows.some(({ notes }) => notes?.length);
  const rows = grid.rows.map(({ cells, notes = [] }) =>
    hasNotes ? [...cells, notes.map(({ title, text }) => `${title}: ${text}`).join(' ')] : cells,
  );
  const headings = [...grid.columns.map(({ name }) => name), ...(hasNotes ? ['error'] : [])];
  return [`### ${inline(heading)}`, counts.join('\n'), rows.length ? table(headings, rows) : ''];
}

const batchSection = (step: StepReport): string[] =>
  step.batch ? gridSection(`${step.name}: ${formatBatch(step)}`, batchGrid(step.batch)) : [];

const comparisonSection = (comparison: Comparison): string[] => [
  `## Compared with run ${inline(comparison.before.run)}`,
  table(COMPARISON_HEADINGS, comparisonRows(comparison)),
  ...comparison.steps.flatMap((step) => gridSection(`${step.step}: ${formatChanges(step)}`, changesGrid(step))),
];

function section(heading: string, parts: (string | undefined)[], separator = '\n\n'): string {
  return parts.length ? `## ${heading}\n\n${parts.filter(Boolean).join(separator)}` : '';
}

export function markdownReport(run: RunReport): string {
  const stepRows = run.steps.map((step) => [
    step.loop ? `${step.name} (${formatLoop(step)})` : step.name,
    statusWord(step.status),
    formatCounts(step.total),
    formatTime(step.ms),
  ]);
  const summaries = openingSummaries(run).map(
    (task) =>
      `- **${where(task)}** (${formatMoment(task.start)}): ${inline(task.summary?.replaceAll('\n', '; ') ?? '')}`,
  );
  const notices = run.notices.map((notice) => `- ${inline(notice)}`);
  const parts = [
    `# ${inline(run.pipeline)}: ${verdictOf(run)}`,
    `${formatMoment(run.start)} · ${formatTime(run.ms)} · run ${inline(run.run)}`,
    section('Problems', run.problems.flatMap(problemSection)),
    ...(run.comparison ? comparisonSection(run.comparison) : []),
    section('Notices', notices, '\n'),
    section('Summaries', summaries, '\n'),
    section('Rows', run.steps.flatMap(batchSection)),
    `## Steps\n\n${table(['Step', 'Status', 'Tasks', 'Time'], stepRows)}`,
    `## Tokens and cost\n\n${table(USAGE_HEADINGS, usageRows(run))}`,
    run.wholeCost !== undefined && `Cost: ${formatTotalCost(run.wholeCost)} (${costNote(run)})`,
    '## Tasks',
    ...run.steps.flatMap((step) => step.tasks.flatMap(taskSection)),
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

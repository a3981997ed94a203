import { fenced } from '../../system/text.ts';
import {
  formatMoment,
  openingSummaries,
  problemsOf,
  type RunReport,
  type TaskReport,
  taskTitle,
  usageRows,
} from './run.ts';
import { formatCounts, formatTime, statusWord, USAGE_HEADINGS } from './totals.ts';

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
    task.output && `Output:\n\n${verbatim(task.output)}`,
  ];
}

export function markdownReport(run: RunReport): string {
  const list = (heading: string, lines: string[]): string =>
    lines.length ? `## ${heading}\n\n${lines.join('\n')}` : '';
  const stepRows = run.steps.map((step) => [
    step.name,
    statusWord(step.status),
    formatCounts(step.total),
    formatTime(step.ms),
  ]);
  const summaryLine = (task: TaskReport): string =>
    `- **${where(task)}** (${formatMoment(task.start)}): ${inline(task.summary ?? '')}`;
  const problemLine = (task: TaskReport): string =>
    `- **${where(task)}** ${task.status}: ${inline(task.message ?? '')}`;
  const parts = [
    `# ${inline(run.pipeline)}: ${run.status}`,
    `${formatMoment(run.start)} · ${formatTime(run.ms)} · run ${inline(run.run)}`,
    list('Summaries', openingSummaries(run).map(summaryLine)),
    list('Problems', problemsOf(run).map(problemLine)),
    `## Steps\n\n${table(['Step', 'Status', 'Tasks', 'Time'], stepRows)}`,
    `## Tokens and cost\n\n${table(USAGE_HEADINGS, usageRows(run))}`,
    '## Tasks',
    ...run.steps.flatMap((step) => step.tasks.flatMap(taskSection)),
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

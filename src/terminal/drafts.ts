// Drafts on the screen: their progress while they run, and their table afterwards.
import type { Draft, Verdict } from '../drafts/store.ts';
import { count, formatNumber } from '../system/text.ts';
import { formatCost } from './cost.ts';
import { setOwner } from './owner.ts';
import { table } from './pipeline/table.ts';
import { exactLine } from './safe.ts';
import { Screen } from './screen.ts';
import { FRAME_MS, spinnerFrame } from './status.ts';
import { canDraw, colors } from './style.ts';

export const VERDICT_LABELS: Record<Verdict, string> = {
  passed: '✓ check passed',
  finished: '· finished',
  failed: '✗ check failed',
  stopped: '✗ stopped',
};

export interface Progress {
  set(id: number, text: string, hasEnded?: boolean): void;
  close(): void;
}

/** A row for each attempt. Where the terminal can't be redrawn, it shows nothing. */
export function showProgress(isWanted: boolean): Progress {
  const started = Date.now();
  const rows = new Map<number, { text: string; hasEnded?: boolean }>();
  const live = (): string[] => [
    ...[...rows].map(
      ([id, { text, hasEnded }]) => `  #${id}  ${hasEnded ? text : colors.dim(`${spinnerFrame()} ${text}`)}`,
    ),
    colors.dim(`  ${Math.floor((Date.now() - started) / 1000)} s · Ctrl+C stops them, and keeps the drafts`),
  ];
  const screen = new Screen(
    () => ({ rows: live() }),
    () => {},
  );
  let timer: NodeJS.Timeout | undefined;
  function pause(): void {
    clearInterval(timer);
    screen.close();
  }
  function resume(): void {
    if (!isWanted || !canDraw(1) || !canDraw(2)) return;
    screen.open();
    timer = setInterval(() => screen.refresh(), FRAME_MS).unref();
  }
  setOwner({ pause, resume });
  resume();
  return {
    set: (id, text, hasEnded) => void rows.set(id, { text: exactLine(text.slice(0, 300)), hasEnded }),
    close() {
      setOwner(undefined);
      pause();
    },
  };
}

function remarks({ outcome, expiresAt }: Draft): string[] {
  const altered = outcome?.checkFiles ?? [];
  const more = altered.length > 3 ? ` and ${altered.length - 3} more` : '';
  return [
    outcome?.verdict === 'stopped' && outcome.message,
    altered.length > 0 && `! altered the check's own files: ${altered.slice(0, 3).join(', ')}${more}`,
    expiresAt && `expires in ${count(Math.max(1, Math.ceil((expiresAt - Date.now()) / 86_400_000)), 'day')}`,
  ].filter((remark) => typeof remark === 'string');
}

/** In the order given. `sizes` adds a column with the room that each takes. */
export function draftTable(drafts: Draft[], sizes?: string[]): string {
  const hasModels = drafts.some(({ model, role }) => model || role);
  const rows = drafts.map(({ id, model = '', role, outcome }, index) => [
    `#${id}`,
    ...(hasModels ? [role ?? model] : []),
    ...(outcome
      ? [
          VERDICT_LABELS[outcome.verdict],
          count(outcome.files, 'file'),
          `+${formatNumber(outcome.added)} −${formatNumber(outcome.removed)}`,
          formatCost(outcome.cost),
          `${outcome.seconds} s`,
        ]
      : ['… unfinished', '', '', '', '']),
    sizes?.[index] ?? '',
  ]);
  const [, ...lines] = table(rows[0]?.map(() => '') ?? [], rows, hasModels ? 3 : 2).split('\n');
  return drafts
    .flatMap((draft, index) => [
      `  ${lines[index]}`,
      ...remarks(draft).map((remark) => colors.yellow(`      ${exactLine(remark)}`)),
    ])
    .join('\n');
}

import { type Html, html } from '../../system/html.ts';
import { formatNumber } from '../../system/text.ts';
import { byName, formatLoop, loopOutcome, membersOf, taskTitle } from './steps.ts';
import { formatTime, statusWord } from './totals.ts';
import type { RunReport, StepReport } from './types.ts';

const BOX = { width: 164, height: 58, across: 200, down: 76, margin: 8 };
/** The height of a loop's arrow and its two lines of text. */
const LOOP_HEIGHT = 50;
/** A step with more tasks than this is drawn as one bar. */
const MAX_BARS = 120;

export const anchorOf = (run: RunReport, name: string): string =>
  `step-${run.steps.findIndex((step) => step.name === name)}`;

/** Cuts text to a number of columns, of which a Chinese character takes two. */
function fit(text: string, columns: number): string {
  let kept = '';
  let used = 0;
  for (const character of text) {
    used += (character.codePointAt(0) as number) > 0x2e7f ? 2 : 1;
    if (used > columns) return `${kept}…`;
    kept += character;
  }
  return kept;
}

function caption(step: StepReport): string {
  const rounds = step.tasks.reduce((most, { round = 1 }) => Math.max(most, round), 1);
  const who = step.roles.join(', ') || (step.kind === 'run' ? 'command' : 'approval');
  // Colour alone would not tell every reader that it went wrong.
  const trouble = !['done', 'cached', 'kept'].includes(step.status) && step.status;
  const times = step.batch ? `× ${formatNumber(step.batch.rows.length)}` : rounds > 1 && `↻ ${rounds}`;
  return [trouble, times, who].filter(Boolean).join(' · ');
}

/** Puts each step one column after the last that it waits for. It loops, since a chain could overflow the stack. */
function columnsOf(steps: StepReport[]): Map<string, number> {
  const columns = new Map<string, number>();
  let waiting = steps;
  for (let column = 0; waiting.length; column++) {
    const names = new Set(waiting.map(({ name }) => name));
    const ready = waiting.filter(({ after }) => !after.some((name) => names.has(name)));
    for (const { name } of ready.length ? ready : waiting) columns.set(name, column);
    waiting = waiting.filter(({ name }) => !columns.has(name));
  }
  return columns;
}

interface Place {
  x: number;
  y: number;
}

/** A loop and the boxes within it. `level` is the number of loops that it holds one within another. */
interface Loop {
  step: StepReport;
  boxes: string[];
  level: number;
}

/** Innermost first. */
function loopsOf(run: RunReport): Loop[] {
  const steps = byName(run.steps);
  const loops = new Map<StepReport, Loop>();
  // A group comes before its members.
  for (const step of run.steps.filter(({ loop }) => loop).reverse()) {
    const members = membersOf(steps, step);
    const level = Math.max(-1, ...members.map((member) => loops.get(member)?.level ?? -1)) + 1;
    loops.set(step, { step, level, boxes: members.flatMap(({ kind, name }) => (kind === 'steps' ? [] : name)) });
  }
  return [...loops.values()];
}

/** An arrow from below a loop's last box back to its first, with the condition and whether it was met. */
function loopArrow(run: RunReport, { step, level }: Loop, boxes: Place[]): Html {
  const ordered = boxes.toSorted((a, b) => a.x - b.x);
  const [first, last] = [ordered[0], ordered.at(-1)];
  if (!first || !last) return html``;
  const inset = Math.max(2, 22 - 10 * level);
  const [left, right] = [first.x + inset, last.x + BOX.width - inset];
  const y = Math.max(...boxes.map((box) => box.y)) + BOX.height + 16 + level * LOOP_HEIGHT;
  const d = `M${right} ${last.y + BOX.height}V${y - 6}q0 6 -6 6H${left + 6}q-6 0 -6 -6V${first.y + BOX.height + 3}`;
  const columns = Math.floor((last.x + BOX.width - first.x) / 6.5);
  const until = step.loop?.until === undefined ? step.name : `until ${step.loop.until}`;
  return html`<a href="#${anchorOf(run, step.name)}" class="loop ${step.status}"><title>${step.name}, ${formatLoop(step)}</title>
<path class="edge" d="${d}" marker-end="url(#tip)"/><text x="${(left + right) / 2}" y="${y + 15}">${fit(until, columns)}</text>
<text x="${(left + right) / 2}" y="${y + 30}" class="outcome">↻ ${loopOutcome(step)}</text></a>`;
}

/** The steps from left to right. */
export function graph(run: RunReport): Html {
  const steps = new Map(run.steps.filter(({ kind }) => kind !== 'steps').map((step) => [step.name, step]));
  const columns = columnsOf([...steps.values()]);
  const filled: number[] = [];
  const places = new Map<string, Place>();
  const loops = loopsOf(run);
  const down = BOX.down + LOOP_HEIGHT * Math.max(0, ...loops.map(({ level }) => level + 1));
  for (const name of steps.keys()) {
    const column = columns.get(name) ?? 0;
    const row = filled[column] ?? 0;
    filled[column] = row + 1;
    places.set(name, { x: BOX.margin + column * BOX.across, y: BOX.margin * 3 + row * down });
  }
  const placeOf = (name: string): Place => places.get(name) ?? { x: 0, y: 0 };

  function edge(from: string, to: string): Html {
    const [a, b] = [placeOf(from), placeOf(to)];
    const [x1, y1, x2, y2] = [a.x + BOX.width, a.y + BOX.height / 2, b.x - 3, b.y + BOX.height / 2];
    // An edge that passes other boxes in its own row arches over them.
    const arches = a.y === b.y && x2 - x1 > BOX.across;
    const d = arches
      ? `M${x1 - 30} ${a.y}C${x1} ${a.y - 24} ${x2} ${a.y - 24} ${x2 + 30} ${a.y - 3}`
      : `M${x1} ${y1}H${x2 - 33}C${x2 - 12} ${y1} ${x2 - 26} ${y2} ${x2 - 6} ${y2}H${x2}`;
    return html`<path class="edge" d="${d}" marker-end="url(#tip)"/>`;
  }
  function box(step: StepReport): Html {
    const { x, y } = placeOf(step.name);
    return html`<a href="#${anchorOf(run, step.name)}" class="${step.status}"><g transform="translate(${x} ${y})">
<title>${step.name}: ${statusWord(step.status)}</title><rect width="${BOX.width}" height="${BOX.height}" rx="10"/>
<circle cx="17" cy="21" r="4.5"/><text x="29" y="26" class="name">${fit(step.name, 16)}</text>
<text x="13" y="45" class="caption">${fit(caption(step), 22)}</text></g></a>`;
  }
  const width = (filled.length - 1) * BOX.across + BOX.width + 2 * BOX.margin;
  const height = Math.max(...filled) * down + 2 * BOX.margin;
  return html`<svg class="graph" viewBox="0 0 ${width} ${height}" style="max-width:${width}px;min-width:${Math.round(width * 0.72)}px" aria-label="The steps, and what each waits for">
<marker id="tip" viewBox="0 0 8 8" refX="6" refY="4" markerWidth="5" markerHeight="5" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>
${[...steps.values()].map(({ name, after }) => after.map((earlier) => edge(earlier, name)))}${loops.map((loop) => loopArrow(run, loop, loop.boxes.map(placeOf)))}${[...steps.values()].map(box)}</svg>`;
}

export function timeline(run: RunReport): Html {
  const percent = (ms: number): string => ((100 * ms) / Math.max(1, run.ms)).toFixed(2);
  function bars(step: StepReport): Html[] {
    const each = step.tasks.length > 0 && step.tasks.length <= MAX_BARS;
    const spans = each
      ? step.tasks.map((task) => ({ ...task, end: task.start + task.ms, title: taskTitle(task) }))
      : step.spans.map((span) => ({ ...span, status: step.status, title: step.name }));
    // Tasks that overlap in time get lanes of their own.
    const laneEnds: number[] = [];
    const placed = spans
      .sort((a, b) => a.start - b.start)
      .map((span) => {
        const free = laneEnds.findIndex((end) => end <= span.start);
        const lane = free < 0 ? laneEnds.length : free;
        laneEnds[lane] = span.end;
        return { ...span, lane };
      });
    const share = 100 / laneEnds.length;
    return placed.map(
      ({ start, end, status, title, lane }) =>
        html`<i class="${status}" title="${title} ${formatTime(end - start)}" style="left:${percent(start - run.start)}%;width:${percent(end - start)}%;top:${(lane * share).toFixed(1)}%;height:${share.toFixed(1)}%"></i>`,
    );
  }
  const rows = run.steps.map(
    (step) => html`<a href="#${anchorOf(run, step.name)}" class="${step.group ? 'inner' : ''}">${step.name}</a>
<div class="track ${step.kind}">${bars(step)}</div><span>${step.spans.length ? formatTime(step.ms) : '–'}</span>`,
  );
  return html`<div class="timeline">${rows}</div>`;
}

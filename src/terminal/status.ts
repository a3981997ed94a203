import { safeText } from './safe.ts';
import { canDraw, colors } from './style.ts';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 80;

let label = '';
let timer: NodeJS.Timeout | undefined;
let frame = 0;
let drawn = false;

function draw(): void {
  // With wrapping off, a label wider than the screen can't leave a row behind.
  process.stderr.write(`\r\x1b[?7l${colors.dim(`${FRAMES[frame++ % FRAMES.length]} ${label}`)}\x1b[K\x1b[?7h`);
  drawn = true;
}

/** Shows a spinner on the last line. It first appears after one frame, so quick work shows none. */
export function showStatus(text: string): void {
  label = text;
  if (canDraw(1) && canDraw(2)) timer ??= setInterval(draw, FRAME_MS).unref();
}

export function clearStatus(): void {
  clearInterval(timer);
  timer = undefined;
  if (drawn) process.stderr.write('\r\x1b[K');
  drawn = false;
}

/** Writes whole lines, already made safe, to stderr. */
export function say(text: string): void {
  clearStatus();
  process.stderr.write(`${text}\n`);
}

export function notice(message: string): void {
  say(colors.yellow(safeText(message)));
}

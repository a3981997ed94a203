import { safeText } from './safe.ts';
import { canDraw, colors } from './style.ts';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const FRAME_MS = 80;

/** Where messages go while something else is drawing on the terminal. */
interface Redirect {
  say(text: string): void;
  status(label: string | undefined): void;
  draw(): void;
}

let redirect: Redirect | undefined;
let label = '';
let timer: NodeJS.Timeout | undefined;
let drawn = false;

export function redirectStatus(to: Redirect | undefined): void {
  if (!redirect) clearStatus();
  redirect = to;
}

export const spinnerFrame = (): string => FRAMES[Math.floor(Date.now() / FRAME_MS) % FRAMES.length] as string;

function draw(): void {
  // With wrapping off, a label wider than the screen can't leave a row behind.
  process.stderr.write(`\r\x1b[?7l${colors.dim(`${spinnerFrame()} ${label}`)}\x1b[K\x1b[?7h`);
  drawn = true;
}

/** Shows a spinner on the last line. It first appears after one frame, so quick work shows none. */
export function showStatus(text: string): void {
  label = text;
  if (redirect) redirect.status(text);
  else if (canDraw(1) && canDraw(2)) timer ??= setInterval(draw, FRAME_MS).unref();
}

/** Draws at once, for synchronous work during which the spinner's timer can't fire. */
export function showStatusNow(text: string): void {
  showStatus(text);
  if (redirect) redirect.draw();
  else if (timer) draw();
}

export function clearStatus(): void {
  redirect?.status(undefined);
  clearInterval(timer);
  timer = undefined;
  if (drawn) process.stderr.write('\r\x1b[K');
  drawn = false;
}

/** Writes whole lines, already made safe, to stderr. */
export function say(text: string): void {
  clearStatus();
  if (redirect) redirect.say(text);
  else process.stderr.write(`${text}\n`);
}

export function notice(message: string): void {
  say(colors.yellow(safeText(message)));
}

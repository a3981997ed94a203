// Images that are pasted into a message: from the clipboard, or as the paths that a terminal types for dragged files.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { UsageError } from '../../system/errors.ts';
import { readEdge } from '../../system/files.ts';
import { imageType, MAX_IMAGE_BYTES } from '../../system/image.ts';
import { resolvePath } from '../../system/paths.ts';
import { toImage } from '../attachments.ts';
import type { Chat } from './chat.ts';
import { namesFile } from './files.ts';

const CLIPBOARD_MS = 5000;
const CLIPBOARD_BYTES = 128 << 20;
/** A word as a shell reads it. Only ASCII space ends it: the name of a macOS screenshot holds another kind. */
const WORD = /(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^ \t\r\n'"\\])+/g;
const QUOTING = /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/g;

const unquote = (word: string): string =>
  word.replace(QUOTING, (_, single, double, escaped) => single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? escaped);

function imagePath(cwd: string, name: string): string | undefined {
  try {
    const path = name.startsWith('file://') ? fileURLToPath(name) : resolvePath(cwd, name);
    return namesFile(cwd, path) && imageType(readEdge(path, 'start', 12)) ? path : undefined;
  } catch {
    return undefined;
  }
}

/** The images that the text names, if it names nothing else. */
export function imagePaths(cwd: string, text: string): string[] {
  const readings = [text.trim().split(/[\r\n]+/), (text.match(WORD) ?? []).map(unquote)];
  const found = readings.map((names) => names.map((name) => imagePath(cwd, name)));
  return found.find((paths) => paths.every((path) => path !== undefined)) ?? [];
}

/** Keeps the image, and returns the mark that stands for it in the draft. */
function keep({ images }: Chat, bytes: Buffer, path?: string): string {
  const mark = `[Image #${images.length + 1}]`;
  images.push({ mark, path, image: toImage(path ?? "The clipboard's image", bytes) });
  return `${mark} `;
}

/** What to put in the draft for a paste. A file is read at once, since a dragged screenshot's is soon removed. */
export function markPaths(chat: Chat, text: string): string {
  const marks = imagePaths(chat.gate.cwd, text).map((path) =>
    keep(chat, readEdge(path, 'start', MAX_IMAGE_BYTES + 1), path),
  );
  return marks.join('') || text;
}

/** Empty if the program is missing or fails, as it does when the clipboard holds something else. */
async function outputOf(program: string, ...args: string[]): Promise<Buffer> {
  const options = { encoding: 'buffer', timeout: CLIPBOARD_MS, maxBuffer: CLIPBOARD_BYTES } as const;
  return promisify(execFile)(program, args, options).then(
    ({ stdout }) => stdout,
    () => Buffer.alloc(0),
  );
}

const appleScript = async (script: string): Promise<string> => String(await outputOf('osascript', '-e', script));

const CLIPBOARDS: (() => Promise<Buffer>)[] = [
  async () => Buffer.from(/PNGf(\w+)/.exec(await appleScript('the clipboard as «class PNGf»'))?.[1] ?? '', 'hex'),
  () => outputOf('wl-paste', '--no-newline', '--type', 'image/png'),
  () => outputOf('xclip', '-selection', 'clipboard', '-target', 'image/png', '-out'),
];

/** What to put in the draft for Ctrl+V. */
export async function markClipboard(chat: Chat): Promise<string> {
  // For a file that was copied in the Finder, the clipboard's image is only its icon.
  const file = await appleScript('POSIX path of (the clipboard as «class furl»)');
  if (imagePaths(chat.gate.cwd, file).length) return markPaths(chat, file);
  for (const read of CLIPBOARDS) {
    const bytes = await read();
    if (imageType(bytes)) return keep(chat, bytes);
  }
  const needs = process.platform === 'darwin' ? '' : 'Reading it needs wl-paste or xclip. ';
  throw new UsageError('Found no image on the clipboard.', `${needs}You can also drag a file here, or name it with @.`);
}

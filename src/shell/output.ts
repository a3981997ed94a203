import { stripVTControlCharacters } from 'node:util';
import { anyText } from '../system/encoding.ts';
import { formatBytes } from '../system/text.ts';

/** Kept from each end of a command's output. */
const EDGE_BYTES = 4_000_000;
/** Of each end, this much more than the limit is read, so that masking sees whole secrets. */
const MARGIN_BYTES = 128 * 1024;

/** Text as a terminal would leave it, without the codes: a progress bar's last state, and no controls. */
function plain(bytes: Buffer): string {
  const lastState = (line: string): string => line.split('\r').findLast(Boolean) ?? '';
  return stripVTControlCharacters(anyText(bytes).replaceAll('\0', '\n'))
    .replace(/(?<![^\n])[^\r\n]*\r[^\n]*/g, lastState)
    .replace(/[\0-\x08\x0b-\x1f\x7f-\x9f]/g, '');
}

const startsCharacter = (byte: number): boolean => (byte & 0xc0) !== 0x80;

/** Holds the head and the tail of any amount of output, in bounded memory. */
export class Output {
  private readonly head: Buffer[] = [];
  private readonly tail: Buffer[] = [];
  private headBytes = 0;
  private tailBytes = 0;
  private dropped = 0;

  add(chunk: Buffer): void {
    if (this.headBytes < EDGE_BYTES) {
      this.head.push(chunk);
      this.headBytes += chunk.length;
      return;
    }
    this.tail.push(chunk);
    this.tailBytes += chunk.length;
    while (this.tailBytes - (this.tail[0] as Buffer).length >= EDGE_BYTES) {
      const { length } = this.tail.shift() as Buffer;
      this.tailBytes -= length;
      this.dropped += length;
    }
  }

  get totalBytes(): number {
    return this.headBytes + this.tailBytes + this.dropped;
  }

  /** At most `limit` characters and a note of what was cut. `mask` runs before the cut, which could halve a secret. */
  text(limit: number, mask: (text: string) => string): string {
    const total = this.totalBytes;
    const bytes = Buffer.concat([...this.head, ...this.tail]);
    const edge = limit + MARGIN_BYTES;
    if (!this.dropped && total <= 2 * edge) return clip(mask(plain(bytes)), limit, total);
    const [headEnd, tailLength] = this.dropped ? [this.headBytes, this.tailBytes] : [edge, edge];
    const [head, tail] = [bytes.subarray(0, Math.min(edge, headEnd)), bytes.subarray(-Math.min(edge, tailLength))];
    const first = mask(plain(head.subarray(0, head.findLastIndex(startsCharacter))));
    const last = mask(plain(tail.subarray(tail.findIndex(startsCharacter))));
    return joinEnds(first, last, limit, total);
  }
}

function joinEnds(first: string, last: string, limit: number, totalBytes: number, note = ''): string {
  const head = first.slice(0, limit / 2).replace(/\n[^\n]{0,200}$/, '');
  const tail = last.slice(-limit / 2).replace(/^[^\n]{0,200}\n(?=.)/s, '');
  return `${head}\n[… cut: this is the start and the end of ${formatBytes(totalBytes)} of output${note} …]\n${tail}`.toWellFormed();
}

/** The text, or if it is longer than `limit` its two ends. */
export function clip(text: string, limit: number, totalBytes = Buffer.byteLength(text), note = ''): string {
  return text.length <= limit ? text : joinEnds(text, text, limit, totalBytes, note);
}

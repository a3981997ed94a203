import { count, formatBytes } from '../../system/text.ts';

const MAX_BYTES = 32_000_000;
const MAX_LINES = 50_000;

/** Counts what a server sends for one request. Past a limit, it returns the error message. */
export function outputMeter(): (chunk: Buffer) => string | undefined {
  let bytes = 0;
  let lines = 0;
  return (chunk) => {
    bytes += chunk.length;
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines++;
    if (bytes > MAX_BYTES) return `it sent over ${formatBytes(MAX_BYTES)} for one request`;
    return lines > MAX_LINES ? `it sent over ${count(MAX_LINES, 'line')} for one request` : undefined;
  };
}

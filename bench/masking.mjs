// Counts the lines that masking changes in trees that hold no real secret, and prints each one to stderr.
// usage: node bench/masking.mjs FOLDER… 2> hits.txt
import { isUtf8 } from 'node:buffer';
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { printTable } from './support.mjs';

const entryPoints = [join(import.meta.dirname, '../src/masking/find.ts')];
const [{ text: code }] = buildSync({ entryPoints, bundle: true, platform: 'node', write: false }).outputFiles;
const masking = {};
new Function('module', 'require', code)(masking, createRequire(import.meta.url));

function measure(folder) {
  let [lines, masked, bytes, milliseconds] = [0, 0, 0, 0];
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    const content = entry.isFile() && !/(^|\/)\.git\//.test(path) && readFileSync(path);
    if (!content || content.includes(0) || !isUtf8(content)) continue;
    const text = content.toString();
    const started = performance.now();
    const spans = masking.exports.findSecrets(text, []);
    milliseconds += performance.now() - started;
    const hits = new Map(spans.map((span) => [text.lastIndexOf('\n', span.start) + 1, span]));
    for (const [line, { start, end }] of hits)
      console.error(
        `${path}: ${text.slice(Math.max(line, start - 40), start)}«${text.slice(start, end).slice(0, 60)}»`,
      );
    lines += text.split('\n').length - Number(text.endsWith('\n'));
    masked += hits.size;
    bytes += content.length;
  }
  return [folder, lines, String(masked), ((masked / lines) * 10_000).toFixed(2), bytes / 1000 / milliseconds];
}

printTable(
  'Masked lines (target: under 1 in 10,000)',
  ['Tree', 'Lines', 'Masked', 'In 10,000', 'MB/s'],
  process.argv.slice(2).map(measure),
);

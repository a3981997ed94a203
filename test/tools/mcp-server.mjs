// A small MCP server on stdio, with the faults that real ones have. Its argument picks how it starts.
import { spawn } from 'node:child_process';
import { appendFileSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [mode, log] = process.argv.slice(2);
const note = (entry) => log && appendFileSync(log, `${JSON.stringify(entry)}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const text = (value) => ({ content: [{ type: 'text', text: value }] });
const tool = (name, description = name) => ({ name, description, inputSchema: { type: 'object' } });
const pour = (piece) => process.stdout.write(piece, () => pour(piece));

note({ pid: process.pid });
if (mode === 'dead') {
  writeSync(2, `\x1b]0;title\x07bad token ${process.env.TRACKER_TOKEN}\n`);
  process.exit(7);
}
if (mode === 'stubborn') {
  process.on('SIGTERM', () => {});
  setInterval(() => {}, 1000);
  note({ pid: spawn('sleep', ['60'], { stdio: 'ignore' }).pid });
}
console.log('Listening.\n{"level":"info"}');

const CALLS = {
  echo: (args) => text(JSON.stringify(args)),
  env: () => text(JSON.stringify(process.env)),
  hang: () => {},
  die: () => process.exit(3),
  flood_bytes: () => void pour('x'.repeat(1 << 20)),
  flood_lines: () => void pour('y\n'.repeat(10_000)),
  long: () => text('word '.repeat(400_000)),
  controls: () => text('before\x1b]52;c;aGk=\x07after'),
  grow: () => {
    tools.push(tool('grown'));
    send({ method: 'notifications/tools/list_changed' });
    return text('ok');
  },
};
const tools = {
  many: [
    ...Array.from({ length: 60 }, (_, index) => tool(`report_${index}`, 'Show a report')),
    { ...tool('closeIssue', 'Close one of the issues'), inputSchema: { type: 'object', required: ['id'] } },
    tool('weather', '查询城市天气'),
  ],
  names: ['查询', '删除', 'a.b', 'a_b', 'x'.repeat(100), ''].map((name) => tool(name, 'd'.repeat(50_000))),
}[mode] ?? [...Object.keys(CALLS).map((name) => tool(name))];

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  note({ method, params });
  if (id === undefined || mode === 'mute') continue;
  const from = Number(params?.cursor ?? 0);
  const result = {
    initialize: () => ({
      protocolVersion: params.protocolVersion,
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: 'test', version: '1' },
    }),
    'tools/list': () => ({
      tools: tools.slice(from, from + 4),
      nextCursor: mode === 'endless' || from + 4 < tools.length ? String(from + 4) : undefined,
    }),
    'tools/call': () => (CALLS[params.name] ?? (() => text(`ran ${params.name}`)))(params.arguments),
  }[method]();
  if (result) send({ id, result });
}

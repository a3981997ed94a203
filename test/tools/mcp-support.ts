import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jsonLines, scratch } from '../support/home.ts';
import { withModel } from '../support/model.ts';

/** The faulty server's entry, and what it has noted so far. */
export function testServer(mode = 'plain', more = {}) {
  const log = join(scratch(), 'log');
  const notes = () => (existsSync(log) ? jsonLines(readFileSync(log, 'utf8')) : []);
  return {
    entry: {
      mcp: { command: [process.execPath, join(import.meta.dirname, 'mcp-server.mjs'), mode, log], wait: 60, ...more },
    },
    sent: (method) => notes().filter((note) => note.method === method),
    pids: () => notes().flatMap((note) => note.pid ?? []),
  };
}

/** A home with these tools in the user's settings, whose model makes `calls` and then says "Done." */
export async function withTools(tools, calls, { rules, ...options } = {}) {
  const { home, model } = await withModel([...calls, 'Done.'], options);
  home.userSettings(JSON.stringify({ tools, rules }));
  const offered = (index = 0) => model.requests.at(index).body.tools.map((tool) => tool.function);
  return { home, model, offered, ask: (...flags) => home.run(['ask', ...flags, 'go']) };
}

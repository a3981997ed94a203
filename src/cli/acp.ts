import { realpathSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import type { McpServer } from '@agentclientprotocol/sdk';
import { type Backend, serveEditor } from '../acp/server.ts';
import { useIdleTime } from '../agent/ahead.ts';
import { buildAgent, openRuntime } from '../agent/build.ts';
import { toolKeys } from '../config/tools.ts';
import { fullHistory } from '../session/listing.ts';
import { freshName, sessionStore } from '../session/store.ts';
import { EXIT } from '../system/errors.ts';
import { terminalHost } from '../terminal/host.ts';
import { proposalLines } from '../terminal/proposal.ts';
import { connect, type Invocation, modeOfFlags, openGate, openSettings } from './context.ts';
import { containIfPossible } from './mode.ts';
import { openNamed } from './session.ts';

const byName = (pairs: { name: string; value: string }[]): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

/** The editor's own MCP servers, as entries under `tools`. The user set them there, so they need no trust. */
function toolEntries(servers: McpServer[]): Record<string, unknown> {
  const entries = servers.flatMap((server): [string, unknown][] => {
    if ('command' in server)
      return [[server.name, { mcp: { command: [server.command, ...server.args], env: byName(server.env) } }]];
    return 'url' in server ? [[server.name, { mcp: { url: server.url, headers: byName(server.headers) } }]] : [];
  });
  return Object.fromEntries(entries);
}

export default async function acp(first: Invocation): Promise<number> {
  const backend: Backend = {
    version: first.program.version() ?? '',
    describe: (proposal, cwd) => proposalLines(proposal, cwd, false).join('\n'),
    async describeChanges(gate, ids) {
      const { describeTurnChanges } = await import('./undo/turn-changes.ts');
      return stripVTControlCharacters(describeTurnChanges(gate, ids, { show: 'tiller changes', undo: 'tiller undo' }));
    },
    async open({ cwd: folder, id, mcpServers }, approver) {
      const invocation = { ...first, cwd: realpathSync(folder) };
      const settings = await openSettings(invocation);
      const entries = toolEntries(mcpServers);
      settings.rules.tools = Object.keys(Object.assign(settings.tools, entries));
      settings.keys.values.push(...toolKeys(Object.values(entries), () => undefined).values);
      const store = sessionStore(settings.global.sessions_dir, invocation.cwd);
      const history = id ? fullHistory(store, id) : [];
      const model = await connect(invocation, settings);
      const chosenMode = modeOfFlags(first.flags) ?? settings.global.mode;
      const gate = openGate(invocation, settings, approver, chosenMode);
      if (!chosenMode) await containIfPossible(gate, (text) => approver.warn?.(text), first.signal);
      const conversation = openNamed(store, id ?? freshName(store, 'editor'));
      const runtime = openRuntime(settings, gate, terminalHost);
      const close = (): Promise<void> => {
        conversation.close();
        return runtime.close();
      };
      const agent = buildAgent(runtime, { model, conversation, canDiscard: true, checksGit: true });
      useIdleTime(gate);
      return { id: conversation.name, agent, history, close };
    },
  };
  await serveEditor(backend, first.signal);
  return EXIT.done;
}

// `/mcp`: the servers, their state and their tools.
import { errorMessage, UsageError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { exactLine } from '../../terminal/safe.ts';
import { clearStatus, say, showStatus } from '../../terminal/status.ts';
import { colors } from '../../terminal/style.ts';
import { truncate } from '../../terminal/width.ts';
import type { ServerState, ToolSource } from '../../tools/configured/source.ts';
import type { Tool } from '../../tools/tool.ts';
import type { Chat } from './chat.ts';

const NAMED_TOOLS = 12;

function stateText(state: ServerState): string {
  if (!('reason' in state)) return state.kind === 'ready' ? colors.green('connected') : colors.yellow('still starting');
  const reason = exactLine(state.reason.replace(/\s+/g, ' ').slice(0, 300));
  return state.kind === 'failed'
    ? colors.red(`failed: ${reason}`)
    : colors.yellow(`ended (${reason}); its next call starts it again`);
}

function toolLines(tools: Tool[], inFull: boolean): string[] {
  const columns = (process.stdout.columns || 80) - 1;
  const line = ({ name, description }: Tool): string =>
    truncate(`  ${exactLine(name)}  ${colors.dim(exactLine(description.replace(/\s+/g, ' ')))}`, columns, '…');
  if (inFull || tools.length <= NAMED_TOOLS) return tools.map(line);
  return [...tools.slice(0, NAMED_TOOLS).map(line), `  … /mcp NAME lists all ${tools.length}`];
}

async function describe({ gate }: Chat, source: ToolSource, inFull: boolean, signal: AbortSignal): Promise<string> {
  const head = (state: ServerState): string => {
    const masked = 'reason' in state ? { ...state, reason: gate.secrets.mask(state.reason) } : state;
    return `${colors.bold(exactLine(source.name))}: ${stateText(masked)}`;
  };
  try {
    const tools = await source.tools(signal);
    const state = source.state?.() ?? { kind: 'ready' };
    return [head(state) + (tools.length ? `, ${count(tools.length, 'tool')}` : ''), ...toolLines(tools, inFull)].join(
      '\n',
    );
  } catch (error) {
    signal.throwIfAborted();
    return head({ kind: 'failed', reason: errorMessage(error) });
  }
}

export async function showServers(chat: Chat, named: string, signal: AbortSignal): Promise<void> {
  const { claims, trusted } = chat.runtime.settings;
  const servers = chat.runtime
    .configuredTools()
    .filter(({ kind, name }) => kind === 'mcp' && (!named || name === named));
  if (named && !servers.length) throw new UsageError(`There is no MCP server "${named}".`, '/mcp lists them.');
  showStatus('Asking the servers');
  const described = await Promise.all(servers.map((server) => describe(chat, server, !!named, signal))).finally(
    clearStatus,
  );
  const waiting = claims.filter(({ name }) => !named && !trusted && name.startsWith('tools.'));
  const lines = [
    ...described,
    ...waiting.map(({ name }) => `${exactLine(name)}: not used until you run \`tiller trust\``),
  ];
  say(
    lines.join('\n') ||
      'No MCP server is set up. Add one under `tools` in the settings, as `NAME: {mcp: {command: …}}`.',
  );
}

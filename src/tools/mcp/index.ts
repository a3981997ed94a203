import { setTimeout as sleep } from 'node:timers/promises';
import type { Tool as ListedTool } from '@modelcontextprotocol/client';
import { toolKeys } from '../../config/tools.ts';
import { passCall } from '../../gate/call.ts';
import { describeRefusal } from '../../gate/decide.ts';
import { maskKeys } from '../../gate/secrets.ts';
import { errorMessage } from '../../system/errors.ts';
import { unlessAborted } from '../abort.ts';
import type { OpenKind, ServerState } from '../configured/source.ts';
import type { Tool } from '../tool.ts';
import { parametersOf, resultOf } from './convert.ts';
import { serverOptions } from './options.ts';
import { openServer, type Server } from './server.ts';

const MAX_TOOLS = 2000;
const DESCRIPTION_CHARACTERS = 2000;
const WARNING_CHARACTERS = 1000;
/** A name that can stand as one word in a rule. With an empty one, "always allow" would cover the whole server. */
const USABLE_NAME = /^[^\s"'\p{C}][^"'\p{C}]{0,127}$/u;

function toolOf(
  owner: string,
  server: Server,
  { name, description, inputSchema }: ListedTool,
): Tool<Record<string, unknown>> {
  return {
    name: `${owner}_${name}`,
    description: (description ?? name).slice(0, DESCRIPTION_CHARACTERS).toWellFormed(),
    parameters: parametersOf(inputSchema),
    async run(args, { gate, signal }) {
      // Every call needs approval, even if the server marks the tool as read-only.
      const words = [owner, name].map((word) => word.replace(/\s/g, '_'));
      const detail = JSON.stringify(args, null, 2);
      const refusal = await passCall(gate, { words, detail, reason: 'calls an MCP server' }, signal);
      if (refusal) return { content: describeRefusal(refusal), failed: true };
      const result = await server.call(name, args, signal).catch((error) => {
        throw new Error(`The call to the MCP server "${owner}" failed: ${errorMessage(error)}`);
      });
      return resultOf(result);
    },
  };
}

const openMcp: OpenKind = (setup) => {
  const options = serverOptions(setup);
  const keys = toolKeys([options], setup.variable).values;
  const warn = (message: string): void =>
    setup.warn(maskKeys(`The MCP server "${setup.name}" ${message}`, keys).slice(0, WARNING_CHARACTERS));
  let tools: Tool[] = [];
  let stale = true;
  let listing = false;
  let failure = '';
  let waited: Promise<void> = Promise.resolve();
  const server = openServer(setup, options, () => {
    stale = true;
  });

  async function list(): Promise<void> {
    try {
      const listed = await server.list();
      const usable = listed.filter(({ name }) => USABLE_NAME.test(name)).slice(0, MAX_TOOLS);
      if (usable.length < listed.length) warn(`lists ${listed.length} tools, of which ${usable.length} are used.`);
      // In one order, whatever the server's, so that the provider's cache of the prompt holds.
      const masked: ListedTool[] = JSON.parse(JSON.stringify(usable), (_, value) =>
        typeof value === 'string' ? maskKeys(value, keys) : value,
      );
      tools = masked.sort((a, b) => (a.name < b.name ? -1 : 1)).map((tool) => toolOf(setup.name, server, tool));
      failure = '';
    } catch (error) {
      failure = errorMessage(error);
      warn(`${tools.length ? 'did not list its tools again' : 'is left out'}: ${errorMessage(error)}`);
    }
  }

  /** Waits for the list for `wait` seconds at most. A slower server's tools are offered in a later request. */
  async function refresh(): Promise<void> {
    stale = false;
    listing = true;
    const done = list().finally(() => {
      listing = false;
    });
    await Promise.race([done, sleep(options.wait * 1000, undefined, { ref: false })]);
    if (listing) warn(`has not listed its tools after ${options.wait} s: going on without waiting.`);
  }

  function state(): ServerState {
    if (listing) return { kind: 'starting' };
    if (failure && !tools.length) return { kind: 'failed', reason: maskKeys(failure, keys) };
    const ended = server.ended();
    return ended ? { kind: 'ended', reason: maskKeys(ended, keys) } : { kind: 'ready' };
  }

  const current = async (signal: AbortSignal): Promise<Tool[]> => {
    if (stale && !listing) waited = refresh();
    await unlessAborted(waited, signal);
    return tools;
  };
  return Object.assign(current, { state });
};

export default openMcp;

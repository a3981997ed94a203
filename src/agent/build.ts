// The one place where an agent is put together, for the library, the commands, an editor and a pipeline's roles.
import { dirname } from 'node:path';
import { findVariable } from '../config/layers.ts';
import type { Settings } from '../config/settings.ts';
import type { Gate } from '../gate/types.ts';
import type { Model } from '../model/types.ts';
import { NotRunError, UsageError } from '../system/errors.ts';
import type { Host } from '../system/host.ts';
import { applyPatch, prefersPatches } from '../tools/apply-patch.ts';
import { bash } from '../tools/bash.ts';
import { configuredTool } from '../tools/configured/kinds.ts';
import type { ToolSource } from '../tools/configured/source.ts';
import { edit } from '../tools/edit.ts';
import { readTool } from '../tools/read.ts';
import { skills } from '../tools/skill.ts';
import type { Tool } from '../tools/tool.ts';
import { write } from '../tools/write.ts';
import { delegate } from './delegate.ts';
import { type Instructions, startingInstructions } from './instructions.ts';
import { systemPrompt } from './prompt.ts';
import type { Agent, AgentOrigin, Conversation } from './types.ts';

/** What several agents can share: one folder's settings and gate, and the servers behind its configured tools. */
export interface AgentRuntime {
  settings: Settings;
  gate: Gate;
  /** One source for each entry under `tools` in the settings. */
  configuredTools(): ToolSource[];
  /** Ends the tools' servers and connections, and the jobs in the sandbox. */
  close(): Promise<void>;
}

/** What sets one agent apart from the others of its runtime. */
export interface AgentSpec extends Pick<AgentOrigin, 'tools' | 'role'> {
  model: Model;
  conversation: Conversation;
  /** Whether text that was shown can be taken back, so that a reply that broke off may be requested again. */
  canDiscard: boolean;
  /** The model is told the uncommitted files at each turn, which takes a few milliseconds. */
  checksGit?: boolean;
}

/** The built-in tools. A small model may get fewer: see `smallTools`. */
const CORE_TOOLS: Tool[] = [bash, readTool, write, edit];
/** Given a `limit`, a small model reads a file's first line and no more. */
const smallRead: Tool = {
  ...readTool,
  parameters: {
    type: 'object',
    properties: { path: { type: 'string' }, offset: { type: 'integer' } },
    required: ['path'],
  },
};
/** Each tool's description slows a small model down, and not every one can quote text exactly enough to edit it. */
const smallTools = ({ canEdit }: Model): Tool[] => [bash, smallRead, write, ...(canEdit ? [edit] : [])];

/** `hostFor` gives the tools a way to the user. Its `yes` says that a download needs no question. */
export function openRuntime(
  settings: Settings,
  gate: Gate,
  hostFor: (yes: boolean, signal: AbortSignal) => Host,
): AgentRuntime {
  const { layers, global, tools, projectFile } = settings;
  const cleanups: (() => Promise<void>)[] = [];
  async function endJobs(): Promise<void> {
    if (gate.ahead) gate.ahead.isClosed = true;
    if (gate.containment) await (await import('../gate/containment.ts')).endContainment(gate);
    await gate.ahead?.busy;
    gate.ahead?.tracker?.close();
  }
  const host = (signal = new AbortController().signal): Host => hostFor(gate.mode === 'yes', signal);
  const open = ([name, entry]: [string, unknown]): ToolSource =>
    configuredTool(entry, {
      name,
      folder: dirname(layers.findLast((layer) => layer.tools?.[name])?.origin ?? projectFile),
      variable: (variable) => findVariable(layers, variable)?.value,
      proxy: global.proxy,
      warn: (message) => host().notice(message),
      embedder: async (signal) => (await import('./embedder.ts')).openEmbedder(settings, host(signal), signal),
      onClose: (cleanup) => void cleanups.push(cleanup),
    });
  let sources: ToolSource[] | undefined;
  return {
    settings,
    gate,
    configuredTools: () => (sources ??= Object.entries(tools).map(open)),
    close: async () => void (await Promise.allSettled([endJobs, ...cleanups.splice(0)].map((cleanup) => cleanup()))),
  };
}

/** Throws if there is no such tool. One that waits for trust fails only when it is used. */
export function findTool({ settings, configuredTools }: AgentRuntime, name: string): Tool | ToolSource {
  const known = [...CORE_TOOLS, applyPatch, ...configuredTools(), delegate];
  const tool = known.find((candidate) => candidate.name === name);
  if (tool) return tool;
  if (!settings.claims.some((claim) => claim.name === `tools.${name}`))
    throw new UsageError(`Unknown tool "${name}".`, `The tools are: ${known.map((each) => each.name).join(', ')}.`);
  const untrusted = new NotRunError(
    `The tool "${name}" must be trusted first.`,
    'Run `tiller trust`, or pass --trust.',
  );
  return { name, tools: () => Promise.reject(untrusted) };
}

function toolsFor(runtime: AgentRuntime, { model, tools }: AgentSpec): Agent['tools'] {
  if (tools) return tools.map((name) => findTool(runtime, name));
  // A configured tool of that name comes first.
  const delegation = runtime.settings.tools[delegate.name] ? [] : [delegate];
  return [
    ...(model.small
      ? smallTools(model)
      : [bash, readTool, write, prefersPatches(model.id) ? applyPatch : edit, ...delegation, skills(runtime.gate)]),
    ...runtime.configuredTools(),
  ];
}

function promptFor(
  { settings, gate }: AgentRuntime,
  { model, role }: AgentSpec,
  hasTools: boolean,
  files: Instructions[],
): string {
  const mask = (text = ''): string => text && gate.secrets.maskTyped(text);
  if (role && !hasTools) return mask(role.system);
  const { small } = model;
  const [custom, instructions] = [mask(settings.global.system_prompt), files.map(({ text }) => text).join('\n\n')];
  const own = systemPrompt({ cwd: gate.cwd, small, hasTools, custom, instructions });
  return role ? `${own}\n\n${mask(role.system)}` : own;
}

export function buildAgent(runtime: AgentRuntime, spec: AgentSpec): Agent {
  const { model, conversation, canDiscard, role } = spec;
  const { global } = runtime.settings;
  const tools = toolsFor(runtime, spec);
  const files = role && !tools.length ? [] : startingInstructions(runtime.gate, model.small);
  if (!role && tools.includes(bash)) runtime.gate.ahead ??= { busy: Promise.resolve(), turns: 0 };
  return {
    model,
    origin: { settings: runtime.settings, tools: spec.tools, role },
    instructions: { files, subfolders: [] },
    checksGit: spec.checksGit,
    gate: runtime.gate,
    conversation,
    system: promptFor(runtime, spec, tools.length > 0, files),
    tools,
    offered: [],
    seen: new Map(),
    hooks: tools.length ? runtime.settings.hooks : [],
    retry: { retries: global.retries, canDiscard },
    maxSteps: role?.maxSteps ?? global.max_steps,
    commandTimeoutSeconds: global.command_timeout,
    temperature: role?.temperature ?? global.temperature,
    maxTokens: global.max_tokens,
  };
}

import { projectInstructions } from '../agent/instructions.ts';
import { systemPrompt } from '../agent/prompt.ts';
import type { Agent, Conversation } from '../agent/types.ts';
import type { Settings } from '../config/settings.ts';
import type { Gate } from '../gate/types.ts';
import type { Model } from '../model/types.ts';
import { NotRunError, UsageError } from '../system/errors.ts';
import { bash } from '../tools/bash.ts';
import { edit } from '../tools/edit.ts';
import { readTool } from '../tools/read.ts';
import { skills } from '../tools/skill.ts';
import type { Tool } from '../tools/tool.ts';
import { write } from '../tools/write.ts';
import { configuredTools } from './configured.ts';

interface AgentParts {
  model: Model;
  gate: Gate;
  conversation: Conversation;
  hasTools: boolean;
  /** Whether the face can take back text that it has shown. */
  canDiscard: boolean;
}

const CORE_TOOLS: Tool[] = [bash, readTool, write, edit];
/** A small model pays for each tool in time. */
const smallTools = ({ canEdit }: Model): Tool[] => (canEdit ? CORE_TOOLS : [bash, readTool, write]);

export function findTools(names: string[], settings: Settings): Agent['tools'] {
  const known = [...CORE_TOOLS, ...configuredTools(settings)];
  return names.map((name) => {
    const tool = known.find((candidate) => candidate.name === name);
    if (tool) return tool;
    if (settings.claims.some((claim) => claim.name === `tools.${name}`)) {
      const untrusted = new NotRunError(
        `The tool "${name}" must be trusted first.`,
        'Run `tiller trust`, or pass --trust.',
      );
      return { name, tools: () => Promise.reject(untrusted) };
    }
    throw new UsageError(`Unknown tool "${name}".`, `The tools are: ${known.map((each) => each.name).join(', ')}.`);
  });
}

export function buildAgent(settings: Settings, { model, gate, conversation, hasTools, canDiscard }: AgentParts): Agent {
  const { global } = settings;
  const custom = global.system_prompt && gate.secrets.maskTyped(global.system_prompt);
  const instructions = gate.secrets.maskTyped(projectInstructions(gate, model.small));
  return {
    model,
    gate,
    conversation,
    system: systemPrompt({ cwd: gate.cwd, small: model.small, hasTools, custom, instructions }),
    tools: hasTools
      ? [
          ...(model.small ? smallTools(model) : [...CORE_TOOLS, skills(gate)]),
          ...configuredTools(settings, gate.mode === 'yes'),
        ]
      : [],
    offered: [],
    seen: new Map(),
    retry: { retries: global.retries, canDiscard },
    maxSteps: global.max_steps,
    commandTimeoutSeconds: global.command_timeout,
    temperature: global.temperature,
    maxTokens: global.max_tokens,
  };
}

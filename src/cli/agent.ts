import { systemPrompt } from '../agent/prompt.ts';
import type { Agent, AgentEvent, Conversation, EndReason } from '../agent/types.ts';
import type { Settings } from '../config/settings.ts';
import type { Gate } from '../gate/types.ts';
import type { Model } from '../model/types.ts';
import { TillerError, UsageError } from '../system/errors.ts';
import { bash } from '../tools/bash.ts';
import { read } from '../tools/read.ts';
import type { Tool } from '../tools/tool.ts';

interface AgentParts {
  model: Model;
  gate: Gate;
  conversation: Conversation;
  hasTools: boolean;
  /** Whether the face can take back text that it has shown. */
  canDiscard: boolean;
}

const CORE_TOOLS: Tool[] = [bash, read];

export function findTools(names: string[], _settings: Settings): Tool[] {
  return names.map((name) => {
    const tool = CORE_TOOLS.find((known) => known.name === name);
    if (!tool)
      throw new UsageError(
        `Unknown tool "${name}".`,
        `The tools are: ${CORE_TOOLS.map((known) => known.name).join(', ')}.`,
      );
    return tool;
  });
}

export function buildAgent(
  { global }: Settings,
  { model, gate, conversation, hasTools, canDiscard }: AgentParts,
): Agent {
  return {
    model,
    gate,
    conversation,
    system: systemPrompt({ cwd: gate.cwd, small: model.small, hasTools, custom: global.system_prompt }),
    tools: hasTools ? CORE_TOOLS : [],
    retry: { retries: global.retries, canDiscard },
    maxSteps: global.max_steps,
    commandTimeoutSeconds: global.command_timeout,
    temperature: global.temperature,
    maxTokens: global.max_tokens,
  };
}

const UNFINISHED: Partial<Record<EndReason, [message: string, hint?: string]>> = {
  length: ['The answer was cut off by the output limit.', 'Ask it to go on, or raise max_tokens.'],
  refused: ["The provider's content filter stopped the answer."],
  step_limit: ['Stopped at the limit of steps for one turn.', 'Ask it to go on, or raise max_steps.'],
  repeating: ['Stopped: the model kept repeating the same call.', 'Put the request another way.'],
};

/** Why a turn ended without its answer, if it did, and the user was not the cause. */
export function failureOf(end: Extract<AgentEvent, { type: 'end' }>): unknown {
  const unfinished = UNFINISHED[end.reason];
  return unfinished ? new TillerError(...unfinished) : end.error;
}

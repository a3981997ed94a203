import { runTurn } from '../agent/turn.ts';
import type { Agent, AgentEvent } from '../agent/types.ts';
import { checkStructured, schemaInstruction } from '../model/structured.ts';
import { addUsage, type Image, textOf, type Usage } from '../model/types.ts';
import { errorMessage, TillerError, UsageError } from '../system/errors.ts';
import { readIfPresent } from '../system/files.ts';
import { failureOf } from './agent.ts';

const MAX_CORRECTIONS = 2;

function readSchema(path: string): Record<string, unknown> {
  const text = readIfPresent(path);
  if (text === undefined) throw new UsageError(`There is no schema file at ${path}.`);
  let schema: unknown;
  try {
    schema = JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${path} is not JSON: ${errorMessage(error)}`);
  }
  if (schema && typeof schema === 'object' && !Array.isArray(schema)) return schema as Record<string, unknown>;
  throw new UsageError(`${path} is not a JSON Schema.`, 'It should be an object, such as {"type": "array"}.');
}

/**
 * Asks until the answer matches the schema. `show` gets no `text` event, since only a validated value may reach
 * stdout, and one `end`, with the usage of all the tries.
 */
export async function answerWithSchema(
  agent: Agent,
  content: string,
  images: Image[] | undefined,
  schemaPath: string,
  show: (event: AgentEvent) => void,
  signal: AbortSignal,
): Promise<unknown> {
  const schema = readSchema(schemaPath);
  // No text is shown, so a broken stream can always be tried again.
  const asked: Agent = { ...agent, schema, retry: { ...agent.retry, canDiscard: true } };
  const usage: Usage = { input: 0, output: 0 };
  let message: { content: string; images?: Image[] } = {
    content: `${content}\n\n${schemaInstruction(schema)}`,
    images,
  };
  for (let corrections = 0; ; corrections++) {
    for await (const event of runTurn(asked, message, signal)) {
      if (event.type === 'end') {
        addUsage(usage, event.usage);
        if (event.reason === 'stop') continue;
        show({ ...event, usage });
        throw failureOf(event) ?? signal.reason;
      }
      if (event.type !== 'text') show(event);
    }
    const reply = agent.conversation.messages.at(-1);
    const checked = checkStructured(reply?.role === 'assistant' ? textOf(reply.parts) : '', schema);
    if (checked.ok) {
      show({ type: 'end', reason: 'stop', usage });
      return checked.value;
    }
    if (corrections === MAX_CORRECTIONS) {
      const fault = checked.problem.split('\n').slice(0, -1).join('\n');
      const error = new TillerError(`No answer matched the schema in ${corrections + 1} tries. ${fault}`);
      show({ type: 'end', reason: 'error', usage, error });
      throw error;
    }
    message = { content: checked.problem };
  }
}

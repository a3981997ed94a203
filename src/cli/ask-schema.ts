import { finalAnswer } from '../agent/answer.ts';
import { turnFailure } from '../agent/turn.ts';
import type { Agent, AgentEvent, UserInput } from '../agent/types.ts';
import { schemaInstruction } from '../model/structured.ts';
import { errorMessage, UsageError } from '../system/errors.ts';
import { readIfPresent } from '../system/files.ts';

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

/** Returns the JSON that matches the schema. `show` gets no `text` event, since only that JSON may reach stdout. */
export async function answerWithSchema(
  agent: Agent,
  message: UserInput,
  schemaPath: string,
  show: (event: AgentEvent) => void,
  signal: AbortSignal,
): Promise<unknown> {
  const schema = readSchema(schemaPath);
  const question = { ...message, content: `${message.content}\n\n${schemaInstruction(schema)}` };
  const { end, data } = await finalAnswer({ ...agent, schema }, question, signal, (event) => {
    if (event.type !== 'text') show(event);
  });
  show(end);
  if (end.reason !== 'stop') throw turnFailure(end) ?? signal.reason;
  return data;
}

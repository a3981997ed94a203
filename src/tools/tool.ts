import type { Gate, NotRun } from '../gate/types.ts';
import { parseArguments } from '../model/history.ts';
import type { Image, ToolCall, ToolSpec, Usage } from '../model/types.ts';
import { errorMessage } from '../system/errors.ts';
import { debug } from '../system/log.ts';
import type { FileChange } from '../undo/summary.ts';
import type { SeenFiles } from './seen.ts';

export interface ToolContext {
  gate: Gate;
  /** The files that the model has read or written, so that one changed since is not overwritten. */
  seen: SeenFiles;
  /** Whether the conversation holds this text, as whole lines of a message or a result. */
  wasShown(text: string): boolean;
  signal: AbortSignal;
  /** The most characters that a result may have. */
  limit: number;
  /** The time limit of a command for which the model gives none. */
  timeoutSeconds: number;
  /** Shows the user output as it comes. */
  onOutput(chunk: Buffer): void;
}

export interface ToolResult {
  /** What the model reads. `runTool` masks its secrets and cuts it to the limit. */
  content: string;
  /** The size of the whole output, if `content` is only part of it. */
  totalBytes?: number;
  failed?: boolean;
  /** Set if the gate did not let a write or a command through. */
  denied?: NotRun & ({ path: string } | { command: string });
  images?: Image[];
  /** The background job that the call started. */
  job?: number;
  /** What a sub-agent spent. */
  usage?: Usage;
  /** For the screen: the masked text before it was cut, if it was. */
  uncut?: string;
  /** For the screen, not the model. */
  changes?: FileChange[];
}

/** `run` is called only with arguments that match `parameters`, a JSON Schema. It throws to report a failure. */
export interface Tool<Args = never> extends ToolSpec {
  /** Whether this call, with arguments not yet validated, may run beside others. */
  onlyReads?(args: Record<string, unknown>, gate: Gate): Promise<boolean>;
  /** It runs a sub-agent. */
  delegates?: boolean;
  run(args: Args, context: ToolContext): Promise<ToolResult>;
}

/** Room for the notes that a tool adds to a result that it has already cut to the limit. */
const NOTES_CHARACTERS = 1000;

async function validate(tool: Tool, call: ToolCall): Promise<Record<string, unknown>> {
  const args = parseArguments(call);
  if (!args) throw new Error('The arguments are not a valid JSON object.');
  const { Validator } = await import('@cfworker/json-schema');
  const error = new Validator(tool.parameters).validate(args).errors.at(-1);
  if (error) throw new Error(`Invalid arguments at ${error.instanceLocation}: ${error.error}`);
  return args;
}

/** Runs a call. Whatever goes wrong becomes a result, so that the model can mend it. */
export async function runTool(tools: Tool[], call: ToolCall, context: ToolContext): Promise<ToolResult> {
  const started = Date.now();
  let result: ToolResult;
  try {
    const tool = tools.find(({ name }) => name === call.name);
    if (!tool)
      throw new Error(`Unknown tool "${call.name}". The tools are: ${tools.map(({ name }) => name).join(', ')}.`);
    result = await tool.run((await validate(tool, call)) as never, context);
  } catch (error) {
    context.signal.throwIfAborted();
    result = { content: `Error: ${errorMessage(error)}`, failed: true };
  }
  const whole = context.gate.secrets.mask(result.content);
  const fits = whole.length <= context.limit + NOTES_CHARACTERS;
  const content = fits ? whole : (await import('./long-result.ts')).shorten(whole, context.limit, result.totalBytes);
  debug('tool', () => `${call.name} ${call.args} took ${Date.now() - started} ms: ${JSON.stringify(content)}`);
  return { ...result, content, ...(!fits && { uncut: whole }) };
}

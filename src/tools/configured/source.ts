import type { Tool } from '../tool.ts';

/** What a kind of tool is given: one entry under `tools` in the settings, and the means to act on it. */
export interface ToolSetup {
  /** The entry's key, which names the tool. */
  name: string;
  /** The value under the kind's key, not yet validated. */
  config: unknown;
  /** The folder of the settings file, which relative paths start from. */
  folder: string;
  /** Looks in the environment and in `.env`. */
  variable(name: string): string | undefined;
  proxy?: string;
  warn(message: string): void;
  /** Registers what must be done when the tool is no longer needed, such as ending a server. */
  onClose(cleanup: () => Promise<void>): void;
  /** Undefined if no embedding model is set. */
  embedder(signal: AbortSignal): Promise<Embedder | undefined>;
}

export interface Embedder {
  /** Vectors of one model can't be compared with another's. */
  id: string;
  embed(texts: string[], signal: AbortSignal): Promise<Float32Array[]>;
}

/** One that has `failed` gave no tools. One that has `ended` gave them, and is started again at its next call. */
export type ServerState = { kind: 'starting' | 'ready' } | { kind: 'failed' | 'ended'; reason: string };

/** Tools that are loaded on first use. `tools` is called before each request, so the list may change. */
export interface ToolSource {
  name: string;
  /** Its kind in the settings, such as `mcp`. */
  kind?: string;
  tools(signal: AbortSignal): Promise<Tool[]>;
  /** Of the server behind it, if it has one that has been asked for its tools. */
  state?(): ServerState | undefined;
}

/** Each kind's module exports one of these. It throws a `UsageError` if the settings are wrong. */
export type OpenKind = (setup: ToolSetup) => ToolSource['tools'] & Pick<ToolSource, 'state'>;

/** The tools to offer the model in its next request. */
export async function offeredTools(all: (Tool | ToolSource)[], signal: AbortSignal): Promise<Tool[]> {
  const core = all.filter((item): item is Tool => !('tools' in item));
  const sources = all.filter((item) => 'tools' in item);
  const groups = await Promise.all(sources.map((source) => source.tools(signal)));
  if (!groups.flat().length) return core;
  return (await import('./catalogue.ts')).arrange(core, groups);
}

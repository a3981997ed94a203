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

/** Tools that are loaded on first use. `tools` is called before each request, so the list may change. */
export interface ToolSource {
  name: string;
  tools(signal: AbortSignal): Promise<Tool[]>;
}

/** Each kind's module exports one of these. It throws a `UsageError` if the settings are wrong. */
export type OpenKind = (setup: ToolSetup) => ToolSource['tools'];

/** The tools to offer the model in its next request. */
export async function offeredTools(all: (Tool | ToolSource)[], signal: AbortSignal): Promise<Tool[]> {
  const core = all.filter((item): item is Tool => !('tools' in item));
  const sources = all.filter((item) => 'tools' in item);
  const groups = await Promise.all(sources.map((source) => source.tools(signal)));
  if (!groups.flat().length) return core;
  return (await import('./catalogue.ts')).arrange(core, groups);
}

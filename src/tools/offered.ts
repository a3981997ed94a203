import type { ToolSource } from './configured/source.ts';
import type { Tool } from './tool.ts';

/** The tools to offer the model in its next request. */
export async function offeredTools(all: (Tool | ToolSource)[], signal: AbortSignal): Promise<Tool[]> {
  const core = all.filter((item): item is Tool => !('tools' in item));
  const sources = all.filter((item) => 'tools' in item);
  const groups = await Promise.all(sources.map((source) => source.tools(signal)));
  if (!groups.flat().length) return core;
  return (await import('./configured/catalogue.ts')).arrange(core, groups);
}

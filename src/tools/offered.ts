import type { ToolSource } from './configured/source.ts';
import type { Tool } from './tool.ts';

/** The tools to offer the model in its next request. */
export async function offeredTools(all: (Tool | ToolSource)[], signal: AbortSignal): Promise<Tool[]> {
  return (await Promise.all(all.map((item) => ('tools' in item ? item.tools(signal) : [item])))).flat();
}

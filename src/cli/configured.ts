import { dirname } from 'node:path';
import { findVariable } from '../config/layers.ts';
import type { Settings } from '../config/settings.ts';
import { notice } from '../terminal/status.ts';
import { configuredTool } from '../tools/configured/kinds.ts';
import type { ToolSource } from '../tools/configured/source.ts';

const sources = new WeakMap<Settings, ToolSource[]>();

/** One source for each entry under `tools`. All the agents of a run share them, and so their servers and connections. */
export function configuredTools(settings: Settings, yes = false): ToolSource[] {
  const { layers, global, tools } = settings;
  const open = ([name, entry]: [string, unknown]): ToolSource =>
    configuredTool(entry, {
      name,
      folder: dirname(layers.findLast((layer) => layer.tools?.[name])?.origin ?? settings.projectFile),
      variable: (variable) => findVariable(layers, variable)?.value,
      proxy: global.proxy,
      warn: notice,
      embedder: async (signal) => (await import('./embedder.ts')).openEmbedder(settings, signal, yes),
    });
  const known = sources.get(settings) ?? Object.entries(tools).map(open);
  sources.set(settings, known);
  return known;
}

import { UsageError } from '../../system/errors.ts';
import type { OpenKind, ToolSetup, ToolSource } from './source.ts';

const KINDS: Record<string, () => Promise<{ default: OpenKind }>> = {};

/** `entry` is what the settings hold under the tool's name, such as `{ sql: { … } }`. */
export function configuredTool(entry: unknown, setup: Omit<ToolSetup, 'config'>): ToolSource {
  const [[kind = '', config] = [], ...others] = Object.entries(entry ?? {});
  const load = Object.hasOwn(KINDS, kind) ? KINDS[kind] : undefined;
  if (!load || others.length) {
    throw new UsageError(
      `\`tools.${setup.name}\` must have one key, which is its kind: ${Object.keys(KINDS).join(', ')}.`,
    );
  }
  let opened: Promise<ToolSource['tools']> | undefined;
  return {
    name: setup.name,
    async tools(signal) {
      opened ??= load().then((module) => module.default({ ...setup, config }));
      return (await opened)(signal);
    },
  };
}

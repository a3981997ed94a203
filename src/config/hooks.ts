import type { SettingsFile } from './schema.ts';

export type HookSettings = NonNullable<SettingsFile['hooks']>;
export type HookEvent = keyof HookSettings;

export interface Hook {
  event: HookEvent;
  /** A regular expression for the whole name of a tool. */
  match?: string;
  run: string;
  /** Seconds. */
  timeout?: number;
  /** Where it runs, if not in the agent's folder. */
  folder?: string;
}

/** A `hooks:` section as one list. */
export function listHooks(section: HookSettings | null | undefined, folder?: string): Hook[] {
  return Object.entries(section ?? {}).flatMap(([event, hooks = []]) =>
    hooks.map((hook) => ({ ...hook, event: event as HookEvent, folder })),
  );
}

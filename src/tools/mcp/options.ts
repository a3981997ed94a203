import * as z from 'zod/mini';
import { textField } from '../../config/schema.ts';
import { readOptions, scalar, seconds, textMap } from '../configured/options.ts';
import type { ToolSetup } from '../configured/source.ts';

const list = z.array(scalar, 'must be a list');
const OPTIONS = z
  .strictObject(
    {
      command: z.optional(
        z.union([textField, list.check(z.minLength(1))], 'must be a list: the program and its arguments'),
      ),
      args: z.optional(list),
      env: z.optional(z.union([textMap, list], 'must be a map of variables, or a list of their names')),
      cwd: z.optional(textField),
      url: z.optional(textField),
      headers: z.optional(textMap),
      type: z.optional(textField),
      timeout: z._default(seconds, 120),
      wait: z._default(seconds, 10),
    },
    'must be a map with a command or a url',
  )
  .check(z.refine(({ command, url }) => !command !== !url, 'must have either a command or a url'));

export type ServerOptions = z.infer<typeof OPTIONS>;

/** An address alone, or a command alone, needs no map around it. */
export function serverOptions({ name, config }: ToolSetup): ServerOptions {
  const short = typeof config === 'string' || Array.isArray(config);
  return readOptions(name, short ? { [/^https?:/.test(String(config)) ? 'url' : 'command']: config } : config, OPTIONS);
}

import * as z from 'zod/mini';
import { REFERENCE } from '../../config/tools.ts';
import { UsageError } from '../../system/errors.ts';
import type { ToolSetup } from './source.ts';

export const seconds = z
  .number('must be a number of seconds')
  .check(z.positive('must be above 0'), z.lte(86_400, 'must be at most a day'));
export const scalar = z.pipe(z.union([z.string(), z.number(), z.boolean()], 'must be text'), z.transform(String));
export const textMap = z.record(z.string(), scalar, 'must be a map of names and text');

/** A tool's options. The message quotes no value, for one may be a key. */
export function readOptions<Schema extends z.ZodMiniType>(
  name: string,
  given: unknown,
  schema: Schema,
  page = 'tools',
): z.infer<Schema> {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const issue = result.error.issues[0] as z.core.$ZodIssue;
  const fault = issue.code === 'unrecognized_keys' ? `has no option \`${issue.keys[0]}\`` : issue.message;
  throw new UsageError(`\`${['tools', name, ...issue.path].join('.')}\` ${fault}.`, `See docs/${page}.md.`);
}

export function requireVariable({ name, variable }: ToolSetup, wanted: string, fallback?: string): string {
  const value = variable(wanted) ?? fallback;
  if (value === undefined) throw new UsageError(`\`tools.${name}\` needs the variable ${wanted}, which is not set.`);
  return value;
}

/** Puts the variables' values in place of `${NAME}` and `${NAME:-fallback}`. */
export function expand(setup: ToolSetup, text: string): string {
  return text.replace(REFERENCE, (_, wanted: string, fallback?: string) => requireVariable(setup, wanted, fallback));
}

export function expandMap(setup: ToolSetup, map: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(map).map(([key, text]) => [key, expand(setup, text)]));
}

export function expandAddress(setup: ToolSetup, text: string): URL {
  const url = URL.parse(expand(setup, text));
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new UsageError(`The address of \`tools.${setup.name}\` must begin with http:// or https://.`);
}

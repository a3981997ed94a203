import { parse } from 'yaml';
import * as z from 'zod/mini';
import { errorMessage, UsageError } from '../../system/errors.ts';

export interface Example {
  request?: string;
  command: string;
}

export interface Description {
  /** The file that it came from. */
  origin: string;
  /** A program, perhaps with a subcommand. */
  name: string;
  /** Other ways to call the same thing. */
  aliases: string[];
  summary: string;
  usage: string[];
  examples: Example[];
  danger?: 'safe' | 'low' | 'medium' | 'high' | 'critical';
  /** If there are any, no others are allowed. */
  flags: string[];
}

const MAX_CHARACTERS = 1_000_000;
const HINT = 'docs/do.md describes the format.';

/** L1 to L4 are the reviewer's levels. */
const DANGERS = {
  safe: 'safe',
  low: 'low',
  medium: 'medium',
  high: 'high',
  critical: 'critical',
  l1: 'safe',
  l2: 'low',
  l3: 'high',
  l4: 'critical',
} as const;
const DANGER_NAMES = Object.keys(DANGERS) as (keyof typeof DANGERS)[];

const text = z.optional(z.string());
const texts = z.optional(z.union([z.string(), z.array(z.string())]));
const Example = z.union([z.string(), z.object({ command: z.string(), request: text, description: text })]);
const Shape = z.object({
  name: z.string().check(z.regex(/^[\w./+-]+( [\w./+-]+)*$/)),
  description: text,
  usage: texts,
  examples: z.optional(z.array(Example)),
  danger_level: z.optional(z.pipe(z.string().check(z.trim(), z.toLowerCase()), z.enum(DANGER_NAMES))),
  flags: texts,
  allowed_flags: texts,
  alias: texts,
});

/** The descriptions in a JSON or YAML file, which holds one or a list. With `skip`, a faulty one is left out. */
export function parseDescriptions(origin: string, source: string, skip?: (fault: UsageError) => void): Description[] {
  if (source.length > MAX_CHARACTERS)
    throw new UsageError(`${origin} is larger than 1 MB, the limit for tool descriptions.`);
  let data: unknown;
  try {
    data = parse(source.replace(/\r\n?/g, '\n'), (_, value) => value ?? undefined, {
      prettyErrors: false,
      logLevel: 'error',
    });
  } catch (error) {
    throw new UsageError(`${origin} is not valid JSON or YAML: ${errorMessage(error).replace(/: .*/s, '')}.`, HINT);
  }
  return [data ?? []].flat().flatMap((entry) => {
    const { data: given, error } = Shape.safeParse(entry);
    if (error) {
      const field = error.issues[0]?.path.join('.') || 'name';
      const hint = field === 'danger_level' ? 'It is safe, low, medium, high or critical, or L1 to L4.' : HINT;
      const fault = new UsageError(`${origin} has no valid \`${field}\`.`, hint);
      if (!skip) throw fault;
      skip(fault);
      return [];
    }
    const list = (value: string | string[] = []): string[] => [value].flat();
    const examples = (given.examples ?? []).map((example) =>
      typeof example === 'string'
        ? { command: example }
        : { command: example.command, request: example.request ?? example.description },
    );
    return {
      origin,
      name: given.name,
      aliases: list(given.alias),
      summary: given.description ?? '',
      usage: list(given.usage),
      examples,
      danger: given.danger_level && DANGERS[given.danger_level],
      flags: list(given.flags ?? given.allowed_flags).flatMap((line) => line.match(/(?<![\w-])--?\w[\w-]*/g) ?? []),
    };
  });
}

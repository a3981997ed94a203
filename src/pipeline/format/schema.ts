import * as z from 'zod/mini';
import { fileSchema, flag, globalSchema, text, tuning, whole } from '../../config/schema.ts';

const prose = z.string('must be text');
const inFile = z.strictObject({ file: text });
const written = z.union([prose, inFile], 'must be text, or {file: path}');
const names = z.union([text, z.array(text)], 'must be a list of names');
const condition = z.union([text, z.boolean()], 'must be a condition, such as steps.test.ok');
const source = z.union([text, z.strictObject({ text: prose })]);
const { model, provider, base_url, api_key_env, temperature, price, thinking, context_tokens } = globalSchema.shape;

const role = z.partial(
  z.strictObject(
    {
      ...{ model, provider, base_url, api_key_env, temperature, price, thinking, context_tokens },
      ...tuning,
      system_prompt: written,
      tools: names,
      max_turns: whole(1),
    },
    'must be a map, such as {system_prompt: …}',
  ),
);

const stepKeys = z.partial(
  z.object({
    ...tuning,
    roles: names,
    run: text,
    approve: text,
    input: z.union([source, z.array(source)], 'must be a path, a glob, {text: …}, or a list of them'),
    output: text,
    prompt: written,
    parallel: flag,
    needs: names,
    if: condition,
    until: condition,
    max_rounds: whole(1, 1000),
    for_each: z.union(
      [text, z.array(z.unknown()), z.strictObject({ rows: text, as_is: z.optional(flag) })],
      "must be a list, a glob, {rows: file}, or an earlier step's data",
    ),
    env: z.record(
      z.string().check(z.regex(/^[A-Za-z_]\w*$/)),
      z.union([prose, z.number(), z.boolean()], 'must be text'),
      'must be a map of variables by name',
    ),
    allow_failure: flag,
    schema: z.union([z.record(z.string(), z.unknown()), z.array(z.unknown())], 'must be a map or a list'),
    cache: flag,
  }),
);

export type RoleSpec = z.infer<typeof role>;
export type StepSpec = z.infer<typeof stepKeys> & { step: string; steps?: StepSpec[] };

const step: z.ZodMiniType<StepSpec> = z.strictObject(
  {
    step: z.string("must be the step's name").check(z.minLength(1, 'must not be empty')),
    ...stepKeys.shape,
    steps: z.optional(z.lazy(() => stepsSchema)),
  },
  'must be a map with `step`, its name',
);

export const stepsSchema: z.ZodMiniType<StepSpec[]> = z
  .array(step, 'must be a list of steps')
  .check(z.minLength(1, 'must have a step'));
export const rolesSchema = z.optional(z.record(z.string(), z.optional(role), 'must be a map of roles by name'));
export const varsSchema = z.optional(z.record(z.string(), z.unknown(), 'must be a map of values by name'));

/** The whole file as a JSON Schema, for editors. */
export function editorSchema(): object {
  const pipeline = z.optional(z.union([stepsSchema, z.record(z.string(), stepsSchema)]));
  const file = z.extend(fileSchema, { vars: varsSchema, roles: rolesSchema, pipeline });
  return z.toJSONSchema(file, { target: 'draft-7' });
}

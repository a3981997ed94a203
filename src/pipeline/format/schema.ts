import * as z from 'zod/mini';
import { booleanField, fileSchema, globalSchema, integerField, textField, tuning } from '../../config/schema.ts';

const prose = z.string('must be text');
const inFile = z.strictObject({ file: textField });
const written = z.union([prose, inFile], 'must be text, or {file: path}');
const names = z.union([textField, z.array(textField)], 'must be a list of names');
const condition = z.union([textField, z.boolean()], 'must be a condition, such as steps.test.ok');
const source = z.union([textField, z.strictObject({ text: prose })]);
const table = z.strictObject({
  rows: textField,
  sheet: z.optional(z.union([textField, integerField(1)], "must be a sheet's name or number")),
  encoding: z.optional(textField),
  as_is: z.optional(booleanField),
});
const { model, provider, base_url, api_key_env, temperature, price, thinking, context_tokens } = globalSchema.shape;

const role = z.partial(
  z.strictObject(
    {
      ...{ model, provider, base_url, api_key_env, temperature, price, thinking, context_tokens },
      ...tuning,
      system_prompt: written,
      tools: names,
      max_turns: integerField(1),
    },
    'must be a map, such as {system_prompt: …}',
  ),
);

const stepKeys = z.partial(
  z.object({
    ...tuning,
    roles: names,
    run: textField,
    approve: textField,
    input: z.union([source, z.array(source)], 'must be a path, a glob, {text: …}, or a list of them'),
    output: textField,
    prompt: written,
    parallel: booleanField,
    draft: booleanField,
    check: textField,
    needs: names,
    if: condition,
    until: condition,
    max_rounds: integerField(1, 1000),
    for_each: z.union(
      [textField, z.array(z.unknown()), table],
      "must be a list, a glob, {rows: file}, or an earlier step's data",
    ),
    env: z.record(
      z.string().check(z.regex(/^[A-Za-z_]\w*$/)),
      z.union([prose, z.number(), z.boolean()], 'must be text'),
      'must be a map of variables by name',
    ),
    allow_failure: booleanField,
    schema: z.union([z.record(z.string(), z.unknown()), z.array(z.unknown())], 'must be a map or a list'),
    cache: booleanField,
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

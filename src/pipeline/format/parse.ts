import { dirname } from 'node:path';
import type { FieldPath } from '../../config/file.ts';
import { errorMessage, NotRunError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import type { PipelineRole, Step, StepKind } from './plan.ts';
import { type Declared, refuseProblems } from './read.ts';
import type { StepSpec } from './schema.ts';
import { expandSchema } from './shorthand.ts';
import { conditionTemplate, namesItem, renderTemplate, templateVariables, valueTemplate } from './template.ts';

const KINDS: StepKind[] = ['roles', 'run', 'approve', 'steps'];
/** The keys that mean something to only some kinds of step. */
const ONLY_FOR: Partial<Record<keyof StepSpec, StepKind[]>> = {
  prompt: ['roles'],
  parallel: ['roles'],
  draft: ['roles'],
  check: ['roles'],
  env: ['run'],
  schema: ['roles', 'run'],
  output: ['roles', 'run'],
  cache: ['roles', 'run'],
  input: ['roles', 'run', 'approve'],
  allow_failure: ['roles', 'run', 'approve'],
};
const MAX_STEPS = 2000;
const MAX_DEPTH = 8;

/** A step while it is being checked. */
export interface StepNode {
  spec: StepSpec;
  step: Step;
  parent?: StepNode;
  children: StepNode[];
  /** The names that its templates read, each with the key that reads it. */
  mentions: { key: keyof StepSpec; name: unknown[] }[];
  /** Its paths with `vars` filled in. A part that is known only while running is left as it was written. */
  paths: { inputs: string[]; output?: string };
  addProblem(message: string, ...route: FieldPath): void;
}

export interface ParseContext {
  declared: Declared;
  projectFile: string;
  /** Reads a `{file}`, with whatever approval that needs. */
  readFile(folder: string, path: string): Promise<string>;
  problems: string[];
  warnings: string[];
}

export const listOf = <T>(given: T | T[] | undefined): T[] => (given === undefined ? [] : ([given].flat() as T[]));

export const lineage = (node: StepNode | undefined): StepNode[] => (node ? [node, ...lineage(node.parent)] : []);

/** An error's first line. A file that the user did not approve is not a format error, so that is thrown again. */
function faultOf(error: unknown): string {
  if (error instanceof NotRunError) throw error;
  return errorMessage(error).split('\n')[0] as string;
}

async function written(context: ParseContext, folder: string, given: StepSpec['prompt']): Promise<string> {
  if (typeof given !== 'object') return given ?? '';
  return context.readFile(folder, await renderTemplate(given.file, { vars: context.declared.vars }));
}

export async function parseRole(context: ParseContext, name: string): Promise<PipelineRole> {
  const { spec = {}, file, folder = '' } = context.declared.roles.get(name) ?? {};
  const system = await written(context, folder, spec.system_prompt).catch((error) => {
    context.problems.push(`${file?.locate(['roles', name, 'system_prompt'])}: ${faultOf(error)}`);
  });
  return { ...spec, name, tools: listOf(spec.tools), system: system || `You work in a team, as its ${name}.` };
}

async function schemaOf(context: ParseContext, given: NonNullable<StepSpec['schema']>): Promise<Step['schema']> {
  const file = !Array.isArray(given) && Object.keys(given).length === 1 && given.file;
  // `{file: string}` is shorthand for an object with one field.
  if (typeof file !== 'string' || !/[./]/.test(file)) return expandSchema(given);
  const text = await written(context, dirname(context.projectFile), { file });
  return expandSchema((await import('yaml')).parse(text));
}

export function templatesOf({
  prompt,
  approve,
  env,
  output,
  input,
  for_each,
  ...step
}: Step): [keyof StepSpec, unknown][] {
  const items = typeof for_each === 'string' ? (valueTemplate(for_each) ?? for_each) : Object.values(for_each ?? {});
  const keyed = { prompt, approve, output, input, for_each: items, env: Object.values(env ?? {}) };
  return Object.entries({ ...keyed, check: step.check, if: step.if, until: step.until }).flatMap(([key, value]) =>
    listOf<unknown>(value).map((text): [keyof StepSpec, unknown] => [key as keyof StepSpec, text]),
  );
}

async function fillVars(path: string, vars: object): Promise<string> {
  const pieces = path.split(/(\{\{\s*vars\b.*?\}\})/);
  const filled = pieces.map((piece, index) => (index % 2 ? renderTemplate(piece, { vars }).catch(() => piece) : piece));
  return (await Promise.all(filled)).join('');
}

async function fillIn(context: ParseContext, node: StepNode): Promise<void> {
  const { spec, step, addProblem } = node;
  const attempt = (key: keyof StepSpec, action: () => Promise<unknown>): Promise<unknown> =>
    action().catch((error) => addProblem(`\`${key}\`: ${faultOf(error)}`, key));
  await attempt('prompt', async () => {
    step.prompt = await written(context, dirname(context.projectFile), spec.prompt);
  });
  await attempt('schema', async () => {
    step.schema = spec.schema && (await schemaOf(context, spec.schema));
  });
  for (const [key, text] of templatesOf(step)) {
    if (typeof text !== 'string' || !text.includes('{')) continue;
    await attempt(key, async () =>
      node.mentions.push(...(await templateVariables(text)).map((name) => ({ key, name }))),
    );
  }
  step.namesItem = node.mentions.some(({ key, name }) => name[0] === 'item' && (key === 'prompt' || key === 'input'));
  const { vars } = context.declared;
  const listed = typeof step.for_each === 'object' && !Array.isArray(step.for_each) ? [step.for_each.rows] : [];
  const glob = typeof step.for_each === 'string' && !valueTemplate(step.for_each) ? [step.for_each] : [];
  const inputs = [...step.input, ...listed, ...glob].filter((source) => typeof source === 'string');
  node.paths.inputs = await Promise.all(inputs.map((path) => fillVars(path, vars)));
  node.paths.output = step.output && (await fillVars(step.output, vars));
}

/** A role's answer is text, which must not be saved under a workbook's name. */
function checkWorkbookOutput(node: StepNode): void {
  const { output = '', kind } = node.step;
  if (kind !== 'roles') return;
  if (/\.(xls[mb]?|ods|numbers)$/i.test(output))
    node.addProblem('a table is written as .xlsx, .csv or .jsonl', 'output');
  const hasRows = lineage(node).some(({ spec }) => spec.for_each) && !namesItem(output);
  if (/\.xlsx$/i.test(output) && !hasRows) {
    node.addProblem('an .xlsx output has a row for each item: it needs a `for_each`, and one name for all', 'output');
  }
}

function checkKeys({ spec, step, addProblem }: StepNode): void {
  if (KINDS.filter((kind) => spec[kind] !== undefined).length !== 1) {
    addProblem(`step "${step.name}" must have exactly one of ${KINDS.join(', ')}`);
    return;
  }
  for (const [key, kinds] of Object.entries(ONLY_FOR)) {
    if (key in spec && !kinds.includes(step.kind))
      addProblem(`\`${key}\` does not apply to a \`${step.kind}\` step`, key);
  }
  const roles = listOf(spec.roles);
  if (step.kind === 'roles' && !roles.length) addProblem('`roles` must name a role', 'roles');
  if (spec.parallel && new Set(roles).size < roles.length) addProblem('a role can work only once in parallel', 'roles');
  if (spec.max_rounds && spec.until === undefined) addProblem('`max_rounds` needs `until`', 'max_rounds');
  if (/\{\{\s*(vars|steps|last|item|round)\b/.test(spec.run ?? '')) {
    addProblem('`run` is never a template: pass the value through `env`, and use it as "$NAME"', 'run');
  }
  if (step.name in Object.prototype) addProblem(`"${step.name}" can't be the name of a step`, 'step');
}

/** A step with what its own keys say. The empty fields are filled in later. */
function stepOf(spec: StepSpec, number: number, group: string | undefined): Step {
  const { run, approve, output, parallel, for_each, env, allow_failure, cache, draft, check } = spec;
  return {
    ...{ run, approve, output, parallel, for_each, env, allow_failure, cache, draft, check },
    name: spec.step,
    kind: KINDS.find((kind) => spec[kind] !== undefined) ?? 'steps',
    number,
    group,
    input: listOf(spec.input),
    if: spec.if === undefined ? undefined : conditionTemplate(spec.if),
    until: spec.until === undefined ? undefined : conditionTemplate(spec.until),
    ...{ prompt: '', seats: [], reads: [], after: [], namesItem: false },
  };
}

function warnOfUndefinedRoles(
  { declared: { file, roles }, warnings }: ParseContext,
  spec: StepSpec,
  route: FieldPath,
): void {
  for (const [index, role] of listOf(spec.roles).entries()) {
    if (roles.has(role)) continue;
    const at = file.locate([...route, 'roles', index]);
    warnings.push(`${at}: the role "${role}" is not defined, and runs as a generic one.`);
  }
}

/** Every step in the file's order, with its files read and its own keys checked. */
export async function parseSteps(context: ParseContext): Promise<StepNode[]> {
  const { file } = context.declared;
  const nodes: StepNode[] = [];
  const names = new Set<string>();
  let number = 1;
  function add(spec: StepSpec, route: FieldPath, parent?: StepNode): void {
    const step = stepOf(spec, spec.steps ? number : number++, parent?.step.name);
    const addProblem: StepNode['addProblem'] = (message, ...more) =>
      void context.problems.push(`${file.locate([...route, ...more])}: ${message.replace(/\.$/, '')}.`);
    const node: StepNode = { spec, step, parent, children: [], mentions: [], paths: { inputs: [] }, addProblem };
    if (nodes.push(node) > MAX_STEPS) {
      addProblem(`a pipeline has at most ${count(MAX_STEPS, 'step')}: use \`for_each\``);
      refuseProblems(context.problems.slice(-1));
    }
    if (spec.steps && lineage(parent).length === MAX_DEPTH) addProblem(`groups nest at most ${MAX_DEPTH} deep`);
    if (names.has(step.name)) addProblem(`there is already a step "${step.name}"`, 'step');
    names.add(step.name);
    parent?.children.push(node);
    checkKeys(node);
    checkWorkbookOutput(node);
    warnOfUndefinedRoles(context, spec, route);
    for (const [index, inner] of (spec.steps ?? []).entries()) add(inner, [...route, 'steps', index], node);
  }
  for (const [index, spec] of context.declared.steps.entries()) add(spec, [...context.declared.route, index]);
  for (const node of nodes) await fillIn(context, node);
  return nodes;
}

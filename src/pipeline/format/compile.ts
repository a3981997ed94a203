import { dirname } from 'node:path';
import type { Global } from '../../config/schema.ts';
import { UsageError } from '../../system/errors.ts';
import { resolvePath } from '../../system/paths.ts';
import type { StepOutline } from '../schedule/types.ts';
import type { StepGraph } from './graph.ts';
import { buildGraph } from './links.ts';
import { lineage, listOf, type ParseContext, parseRole, parseSteps, type StepNode } from './parse.ts';
import { hasSideEffects, type PipelinePlan, type PipelineRole, type StepRole, upstreamOf } from './plan.ts';
import { type Declared, refuseProblems } from './read.ts';

const DEFAULT_CONCURRENCY = 3;
const DEFAULT_ROUNDS = 3;
const SECONDS: Record<string, number> = { ms: 0.001, m: 60, h: 3600 };

export interface CompileRequest extends Pick<ParseContext, 'declared' | 'projectFile' | 'readFile'> {
  global: Global;
  /** Absolute. */
  outputDir?: string;
  from?: string;
  to?: string;
}

type Tuning = Pick<Global, 'max_tokens' | 'timeout' | 'max_concurrency' | 'fail_fast' | 'context_window'>;

function nearest<Name extends keyof Tuning>(name: Name, node: StepNode, ...outer: Tuning[]): Tuning[Name] {
  const sources: Tuning[] = [...lineage(node).map(({ spec }) => spec), ...outer];
  return sources.find((source) => source[name] !== undefined)?.[name];
}

function seconds(timeout: Tuning['timeout']): number | undefined {
  if (typeof timeout !== 'string') return timeout;
  return Number.parseFloat(timeout) * (SECONDS[timeout.replace(/[\d. ]/g, '')] ?? 1);
}

/** The steps with which a step or a group ends. */
function endsOf(node: StepNode, graph: StepGraph): StepNode[] {
  if (!node.children.length) return [node];
  const awaited = new Set(node.children.flatMap((child) => [...(graph.needs.get(child) ?? [])]));
  return node.children.filter((child) => !awaited.has(child)).flatMap((child) => endsOf(child, graph));
}

/** The steps directly before this one by the given edges. The first step of a group takes those of the group. */
function previousOf(node: StepNode, graph: StepGraph, edges: 'follows' | 'needs'): StepNode[] {
  const before = lineage(node).map((outer) => [...(graph[edges].get(outer) ?? [])]);
  return (before.find((steps) => steps.length) ?? []).flatMap((earlier) => endsOf(earlier, graph));
}

/** The steps within `depth` of this one. An approval passes on its note, and does not count. */
function contextOf(node: StepNode, graph: StepGraph, depth: number): string[] {
  const left = new Map<StepNode, number>([[node, depth]]);
  for (const [later, steps] of left) {
    if (!steps) continue;
    for (const earlier of previousOf(later, graph, 'follows')) {
      if (!left.has(earlier)) left.set(earlier, earlier.step.kind === 'approve' ? steps : steps - 1);
    }
  }
  const found = [...left.keys()].slice(1).map(({ step }) => step);
  return found.sort((a, b) => a.number - b.number).map(({ name }) => name);
}

function stepRoleOf(node: StepNode, role: PipelineRole, global: Global, graph: StepGraph): StepRole {
  const window = nearest('context_window', node, role, global) ?? 1;
  const byRole = !nearest('max_concurrency', node) && role.max_concurrency;
  const budgets = [
    ...lineage(node).map(({ spec }) => ({ ...spec.budget, owner: `step ${spec.step}` })),
    { ...role.budget, owner: `role ${role.name}` },
    { ...global.budget, owner: 'the run' },
  ];
  return {
    role: role.name,
    maxTokens: nearest('max_tokens', node, role, global),
    timeoutSeconds: seconds(nearest('timeout', node, role, global)),
    slots: {
      name: byRole ? `role ${role.name}` : `step ${node.step.name}`,
      most: nearest('max_concurrency', node, role, global) ?? DEFAULT_CONCURRENCY,
    },
    failFast: nearest('fail_fast', node, role, global) ?? false,
    context: { steps: contextOf(node, graph, window === 'full' ? Infinity : window), full: window === 'full' },
    budgets: budgets.filter(({ usd, tokens }) => usd !== undefined || tokens !== undefined),
  };
}

function conditionOf({ step, spec, mentions }: StepNode): StepOutline['condition'] {
  if (step.if === undefined) return undefined;
  return spec.for_each && mentions.some(({ key, name }) => key === 'if' && name[0] === 'item') ? 'item' : 'step';
}

function outlineOf(node: StepNode, plan: PipelinePlan, global: Global, graph: StepGraph): StepOutline {
  const { step, spec } = node;
  // What a command or a tool does may depend on anything that came before it.
  const acts = hasSideEffects(plan, step.name);
  const uses = [
    ...step.reads,
    ...[...(graph.reads.get(node) ?? [])].map((source) => source.step.name),
    ...step.seats.flatMap((stepRole) => stepRole.context.steps),
    ...(acts ? upstreamOf(plan.steps, step.name) : step.kind === 'approve' ? step.after : []),
  ];
  const ownWidth = nearest('max_concurrency', node, global) ?? DEFAULT_CONCURRENCY;
  return {
    name: step.name,
    needs: [...(graph.needs.get(node) ?? [])].map((source) => source.step.name),
    uses: [...new Set(uses)],
    condition: conditionOf(node),
    fansOut: spec.for_each !== undefined,
    width: step.seats.length ? Math.max(...step.seats.map(({ slots }) => slots.most)) : ownWidth,
    maxRounds: step.until === undefined ? undefined : (spec.max_rounds ?? DEFAULT_ROUNDS),
    failFast: step.seats.length
      ? step.seats.every((stepRole) => stepRole.failFast)
      : Boolean(nearest('fail_fast', node, global)),
    steps: spec.steps && node.children.map((child) => outlineOf(child, plan, global, graph)),
  };
}

function adopted(step: StepOutline): StepOutline {
  const once = { condition: undefined, fansOut: false, maxRounds: undefined };
  return { ...step, ...once, adopted: true, steps: step.steps?.map(adopted) };
}

/** The steps from `from` to `to`, and those outside that range which they wait for, as adopted ones. */
function inRange(outline: StepOutline[], nodes: StepNode[], { from, to }: CompileRequest): StepOutline[] {
  const position = (name: string): number => {
    const top = lineage(nodes.find(({ step }) => step.name === name)).at(-1);
    if (top) return outline.findIndex((step) => step.name === top.step.name);
    throw new UsageError(`There is no step "${name}".`, `The steps: ${nodes.map(({ step }) => step.name).join(', ')}.`);
  };
  const chosen = new Set(outline.slice(from ? position(from) : 0, to ? position(to) + 1 : undefined));
  if (!chosen.size) throw new UsageError(`--from ${from} comes after --to ${to}.`);
  const byName = new Map(outline.map((step) => [step.name, step]));
  const wanted = new Set(chosen);
  for (const step of wanted) for (const name of step.needs) wanted.add(byName.get(name) as StepOutline);
  return outline.filter((step) => wanted.has(step)).map((step) => (chosen.has(step) ? step : adopted(step)));
}

/** The `--var` names that no template mentions, which are probably misspelt. */
function unreadVars({ added, roles, steps }: Declared, nodes: StepNode[]): string[] {
  if (!added.length) return [];
  const prompts = [...roles.values()].map(({ spec }) => spec.system_prompt);
  const written = JSON.stringify([steps, prompts, nodes.map(({ step }) => step.prompt)]);
  return added.filter((name) => !written.includes(name) && !/\bvars\s*[|}%]/.test(written));
}

function checkDraftKeys({ spec, addProblem }: StepNode, roles: PipelineRole[]): void {
  const hasTools = (name: string): boolean => roles.some((role) => role.name === name && role.tools.length > 0);
  const names = listOf(spec.roles);
  if (spec.check !== undefined && !spec.draft) addProblem('`check` needs `draft: true`', 'check');
  if (spec.draft && !(spec.parallel ? names.every(hasTools) : names.some(hasTools)))
    addProblem('a role needs `tools`, such as [read, edit, write, bash], to change a draft', 'draft');
}

/** Checks a pipeline, orders its steps and resolves each one's settings. Throws with every problem found. */
export async function compile(
  request: CompileRequest,
): Promise<{ plan: PipelinePlan; nodes: StepNode[]; warnings: string[] }> {
  const { declared, global } = request;
  const folder = dirname(request.projectFile);
  const context: ParseContext = { ...request, problems: [], warnings: [] };
  const nodes = await parseSteps(context);
  const roles: PipelineRole[] = [];
  for (const name of new Set(nodes.flatMap(({ spec }) => listOf(spec.roles))))
    roles.push(await parseRole(context, name));
  for (const node of nodes) checkDraftKeys(node, roles);
  const graph = buildGraph(nodes, folder, declared.vars);
  refuseProblems(context.problems);
  context.warnings.push(...unreadVars(declared, nodes).map((name) => `--var ${name} is used by no step.`));

  const outputDir = resolvePath(folder, global.output_dir ?? 'output');
  const plan: PipelinePlan = {
    name: declared.name,
    folder,
    outputDir: { declared: outputDir, actual: request.outputDir ?? outputDir },
    vars: declared.vars,
    roles: Object.fromEntries(roles.map((role) => [role.name, role])),
    steps: Object.fromEntries(nodes.map(({ step }) => [step.name, step])),
    outline: [],
  };
  for (const node of nodes) {
    const { step, spec } = node;
    step.after = previousOf(node, graph, 'needs').map((source) => source.step.name);
    step.seats = listOf(spec.roles).map((name) => stepRoleOf(node, plan.roles[name] as PipelineRole, global, graph));
    step.timeoutSeconds = seconds(nearest('timeout', node, global));
  }
  const outline = nodes.filter(({ parent }) => !parent).map((node) => outlineOf(node, plan, global, graph));
  plan.outline = inRange(outline, nodes, request);
  return { plan, nodes, warnings: context.warnings };
}

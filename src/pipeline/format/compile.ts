import { dirname } from 'node:path';
import type { Global } from '../../config/schema.ts';
import { UsageError } from '../../system/errors.ts';
import { resolvePath } from '../../system/paths.ts';
import type { Outline } from '../schedule/types.ts';
import { type Draft, type Drafting, draftRole, draftSteps, lineage, listOf } from './draft.ts';
import type { Order } from './graph.ts';
import { orderSteps } from './order.ts';
import { type Plan, type Role, type Seat, upstreamOf } from './plan.ts';
import { type Declared, refuseProblems } from './read.ts';

const DEFAULT_CONCURRENCY = 3;
const DEFAULT_ROUNDS = 3;
const SECONDS: Record<string, number> = { ms: 0.001, m: 60, h: 3600 };

export interface CompileRequest extends Pick<Drafting, 'declared' | 'projectFile' | 'readFile'> {
  global: Global;
  /** Absolute. */
  outputDir?: string;
  from?: string;
  to?: string;
}

type Tuning = Pick<Global, 'max_tokens' | 'timeout' | 'max_concurrency' | 'fail_fast' | 'context_window'>;

function nearest<Name extends keyof Tuning>(name: Name, draft: Draft, ...outer: Tuning[]): Tuning[Name] {
  const sources: Tuning[] = [...lineage(draft).map(({ spec }) => spec), ...outer];
  return sources.find((source) => source[name] !== undefined)?.[name];
}

function seconds(timeout: Tuning['timeout']): number | undefined {
  if (typeof timeout !== 'string') return timeout;
  return Number.parseFloat(timeout) * (SECONDS[timeout.replace(/[\d. ]/g, '')] ?? 1);
}

/** The steps with which a step or a group ends. */
function endsOf(draft: Draft, order: Order): Draft[] {
  if (!draft.children.length) return [draft];
  const awaited = new Set(draft.children.flatMap((child) => [...(order.needs.get(child) ?? [])]));
  return draft.children.filter((child) => !awaited.has(child)).flatMap((child) => endsOf(child, order));
}

function previousOf(draft: Draft, order: Order): Draft[] {
  const follows = lineage(draft).map((outer) => order.follows.get(outer) ?? []);
  return (follows.find((steps) => steps.length) ?? []).flatMap((earlier) => endsOf(earlier, order));
}

/** The steps within `depth` of this one. An approval passes on its note, and does not count. */
function contextOf(draft: Draft, order: Order, depth: number): string[] {
  const left = new Map<Draft, number>([[draft, depth]]);
  for (const [later, steps] of left) {
    if (!steps) continue;
    for (const earlier of previousOf(later, order)) {
      if (!left.has(earlier)) left.set(earlier, earlier.step.kind === 'approve' ? steps : steps - 1);
    }
  }
  const found = [...left.keys()].slice(1).map(({ step }) => step);
  return found.sort((a, b) => a.number - b.number).map(({ name }) => name);
}

function seatOf(draft: Draft, role: Role, global: Global, order: Order): Seat {
  const window = nearest('context_window', draft, role, global) ?? 1;
  const byRole = !nearest('max_concurrency', draft) && role.max_concurrency;
  const budgets = [
    ...lineage(draft).map(({ spec }) => ({ ...spec.budget, owner: `step ${spec.step}` })),
    { ...role.budget, owner: `role ${role.name}` },
    { ...global.budget, owner: 'the run' },
  ];
  return {
    role: role.name,
    maxTokens: nearest('max_tokens', draft, role, global),
    timeoutSeconds: seconds(nearest('timeout', draft, role, global)),
    slots: {
      name: byRole ? `role ${role.name}` : `step ${draft.step.name}`,
      most: nearest('max_concurrency', draft, role, global) ?? DEFAULT_CONCURRENCY,
    },
    failFast: nearest('fail_fast', draft, role, global) ?? false,
    context: { steps: contextOf(draft, order, window === 'full' ? Infinity : window), full: window === 'full' },
    budgets: budgets.filter(({ usd, tokens }) => usd !== undefined || tokens !== undefined),
  };
}

function outlineOf(draft: Draft, plan: Plan, global: Global, order: Order): Outline {
  const { step, spec, mentions } = draft;
  // What a command or a tool does may depend on anything that came before it.
  const acts = step.kind === 'run' || step.seats.some(({ role }) => plan.roles[role]?.tools.length);
  const uses = [
    ...step.reads,
    ...[...(order.reads.get(draft) ?? [])].map((source) => source.step.name),
    ...step.seats.flatMap((seat) => seat.context.steps),
    ...(acts ? upstreamOf(plan.steps, step.name) : step.kind === 'approve' ? step.after : []),
  ];
  const perItem = spec.for_each && mentions.some(({ key, name }) => key === 'if' && name[0] === 'item');
  const ownWidth = nearest('max_concurrency', draft, global) ?? DEFAULT_CONCURRENCY;
  return {
    name: step.name,
    needs: [...(order.needs.get(draft) ?? [])].map((source) => source.step.name),
    uses: [...new Set(uses)],
    condition: step.if === undefined ? undefined : perItem ? 'item' : 'step',
    fansOut: spec.for_each !== undefined,
    width: step.seats.length ? Math.max(...step.seats.map(({ slots }) => slots.most)) : ownWidth,
    maxRounds: step.until === undefined ? undefined : (spec.max_rounds ?? DEFAULT_ROUNDS),
    failFast: step.seats.length
      ? step.seats.every((seat) => seat.failFast)
      : Boolean(nearest('fail_fast', draft, global)),
    steps: spec.steps && draft.children.map((child) => outlineOf(child, plan, global, order)),
  };
}

function adopted(step: Outline): Outline {
  const once = { condition: undefined, fansOut: false, maxRounds: undefined };
  return { ...step, ...once, adopted: true, steps: step.steps?.map(adopted) };
}

/** The steps from `from` to `to`, and those outside that range which they wait for, as adopted ones. */
function inRange(outline: Outline[], drafts: Draft[], { from, to }: CompileRequest): Outline[] {
  const position = (name: string): number => {
    const top = lineage(drafts.find(({ step }) => step.name === name)).at(-1);
    if (top) return outline.findIndex((step) => step.name === top.step.name);
    throw new UsageError(
      `There is no step "${name}".`,
      `The steps: ${drafts.map(({ step }) => step.name).join(', ')}.`,
    );
  };
  const chosen = new Set(outline.slice(from ? position(from) : 0, to ? position(to) + 1 : undefined));
  if (!chosen.size) throw new UsageError(`--from ${from} comes after --to ${to}.`);
  const byName = new Map(outline.map((step) => [step.name, step]));
  const wanted = new Set(chosen);
  for (const step of wanted) for (const name of step.needs) wanted.add(byName.get(name) as Outline);
  return outline.filter((step) => wanted.has(step)).map((step) => (chosen.has(step) ? step : adopted(step)));
}

/** Flags that are likely misspelt. A name that stands anywhere in a template counts as read. */
function unreadVars({ added, roles, steps }: Declared, drafts: Draft[]): string[] {
  if (!added.length) return [];
  const prompts = [...roles.values()].map(({ spec }) => spec.system_prompt);
  const written = JSON.stringify([steps, prompts, drafts.map(({ step }) => step.prompt)]);
  return added.filter((name) => !written.includes(name) && !/\bvars\s*[|}%]/.test(written));
}

/** Checks a pipeline, and works out its order and the nearest of each setting. Throws with every problem found. */
export async function compile(request: CompileRequest): Promise<{ plan: Plan; drafts: Draft[]; warnings: string[] }> {
  const { declared, global } = request;
  const folder = dirname(request.projectFile);
  const context: Drafting = { ...request, problems: [], warnings: [] };
  const drafts = await draftSteps(context);
  const roles: Role[] = [];
  for (const name of new Set(drafts.flatMap(({ spec }) => listOf(spec.roles))))
    roles.push(await draftRole(context, name));
  const order = orderSteps(drafts, folder, declared.vars);
  refuseProblems(context.problems);
  context.warnings.push(...unreadVars(declared, drafts).map((name) => `--var ${name} is used by no step.`));

  const outputDir = resolvePath(folder, global.output_dir ?? 'output');
  const plan: Plan = {
    name: declared.name,
    folder,
    outputDir: { declared: outputDir, actual: request.outputDir ?? outputDir },
    vars: declared.vars,
    roles: Object.fromEntries(roles.map((role) => [role.name, role])),
    steps: Object.fromEntries(drafts.map(({ step }) => [step.name, step])),
    outline: [],
  };
  for (const draft of drafts) {
    const { step, spec } = draft;
    const waits = lineage(draft).map((outer) => [...(order.needs.get(outer) ?? [])]);
    const earlier = (waits.find((steps) => steps.length) ?? []).flatMap((source) => endsOf(source, order));
    step.after = earlier.map((source) => source.step.name);
    step.seats = listOf(spec.roles).map((name) => seatOf(draft, plan.roles[name] as Role, global, order));
    step.timeoutSeconds = seconds(nearest('timeout', draft, global));
  }
  const outline = drafts.filter(({ parent }) => !parent).map((draft) => outlineOf(draft, plan, global, order));
  plan.outline = inRange(outline, drafts, request);
  return { plan, drafts, warnings: context.warnings };
}

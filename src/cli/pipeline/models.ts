import { buildAgent, openRuntime } from '../../agent/build.ts';
import type { Agent, Conversation } from '../../agent/types.ts';
import type { Settings } from '../../config/settings.ts';
import type { Gate } from '../../gate/types.ts';
import { openModel } from '../../model/open.ts';
import type { Model } from '../../model/types.ts';
import { type PipelinePlan, type PipelineRole, stepsToRun } from '../../pipeline/format/plan.ts';
import { endpointFor, endpointWithoutKey } from '../../pipeline/task/endpoints.ts';
import type { RoleModel } from '../../pipeline/task/run-context.ts';
import { explained } from '../../pipeline/task/stop.ts';
import type { Endpoint } from '../../system/endpoint.ts';
import { UsageError } from '../../system/errors.ts';
import { memoized } from '../../system/memoized.ts';
import { terminalHost } from '../../terminal/host.ts';
import { notice } from '../../terminal/status.ts';
import type { Invocation } from '../context.ts';

/** Every role's endpoint. All that are missing a key are reported together; a dry run only warns of them. */
function endpointsOf(settings: Settings, roles: PipelineRole[], dry: boolean): Map<PipelineRole, Endpoint> {
  const endpoints = new Map<PipelineRole, Endpoint>();
  const lacking = new Map<string, string[]>();
  for (const role of roles) {
    try {
      endpoints.set(role, endpointFor(settings, role));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      memoized(lacking, explained(error), () => []).push(role.name);
      if (dry) endpoints.set(role, endpointWithoutKey(settings, role));
    }
  }
  const problems = [...lacking].map(([why, names]) => `Role${names[1] ? 's' : ''} ${names.join(', ')}: ${why}`);
  if (!dry && problems.length) throw new UsageError(problems.join('\n'));
  for (const problem of problems) notice(problem);
  return endpoints;
}

/** The dearest rates that a call can meet, so that what is reserved for it is enough. */
async function ceilingPrice(endpoint: Endpoint, dry: boolean): Promise<RoleModel['price']> {
  const { priceOf } = await import('../../model/price.ts');
  const price = await priceOf(endpoint, dry ? 0 : Number.MAX_SAFE_INTEGER);
  return price && { input: dry ? price.input : Math.max(price.input, price.cacheWrite ?? 0), output: price.output };
}

/** The model of each role that will work. Nothing connects until a role is first called. */
export async function roleModels(
  { flags, signal }: Invocation<{ dryRun?: boolean }>,
  settings: Settings,
  plan: PipelinePlan,
  gate: Gate,
): Promise<Record<string, RoleModel>> {
  const dry = flags.dryRun ?? false;
  const seats = stepsToRun(plan).flatMap((step) => step.seats);
  const roles = Object.values(plan.roles).filter(({ name }) => seats.some(({ role }) => role === name));
  const connections = new Map<string, Promise<Model>>();
  const { global } = settings;
  const runtime = openRuntime(settings, gate, terminalHost);
  const models: Record<string, RoleModel> = {};
  for (const [role, endpoint] of endpointsOf(settings, roles, dry)) {
    const { provider, name, baseUrl, thinking } = endpoint;
    const id = name ? `${provider}/${name}` : provider;
    const paid = seats.some(
      (stepRole) => stepRole.role === role.name && stepRole.budgets.some(({ usd }) => usd !== undefined),
    );
    const price = paid || dry ? await ceilingPrice(endpoint, dry) : undefined;
    if (paid && !price) {
      const hint = 'Set its `price` (input and output, in dollars for a million tokens), or budget in `tokens`.';
      throw new UsageError(`Role ${role.name} has a budget in dollars, but the price of ${id} is unknown.`, hint);
    }
    const temperature = role.temperature ?? global.temperature;
    // Building an agent reads files, so a role's tasks copy its first.
    let first: Promise<Agent> | undefined;
    const firstAgent = async (conversation: Conversation): Promise<Agent> => {
      const connect = (): Promise<Model> => openModel(endpoint, terminalHost(flags.yes ?? false, signal), signal);
      const model = await memoized(connections, JSON.stringify(endpoint), connect);
      const { system, tools, max_turns: maxSteps } = role;
      return buildAgent(runtime, {
        model,
        conversation,
        tools,
        canDiscard: true,
        role: { system, temperature, maxSteps },
      });
    };
    models[role.name] = {
      id,
      identity: JSON.stringify([id, baseUrl, thinking, temperature, role.tools.length ? global.system_prompt : null]),
      rate: global.rate_limits?.[id] ?? global.rate_limits?.[name],
      price,
      async open(conversation) {
        first ??= firstAgent(conversation);
        return { ...(await first), conversation, seen: new Map() };
      },
    };
  }
  return models;
}

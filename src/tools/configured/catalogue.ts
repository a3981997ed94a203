import { count } from '../../system/text.ts';
import { runTool, type Tool } from '../tool.ts';

/** Past this many, a model chooses badly, and each request pays for them all. */
const MAX_OFFERED = 30;
const MAX_FOUND = 5;
const INDEX_CHARACTERS = 3000;
const [FIND, USE] = ['find_tool', 'use_tool'];
/** What every provider takes. */
const VALID_NAME = /^[a-zA-Z_][\w-]{0,63}$/;

/** The tool under a name that is valid and not taken. The name is the same in every run, because sessions store it. */
function withValidName(tool: Tool, taken: Set<string>): Tool {
  let { name } = tool;
  while (!VALID_NAME.test(name) || taken.has(name)) {
    const stem = name.replace(/[^\w-]+/g, '_').replace(/^[\d_-]+|_+$/g, '') || 'tool';
    const hash = process.getBuiltinModule('node:crypto').createHash('sha256').update(name).digest('hex');
    name = `${stem.slice(0, 57)}_${hash.slice(0, 6)}`;
  }
  taken.add(name);
  return name === tool.name ? tool : { ...tool, name, description: `(${tool.name}) ${tool.description}` };
}

/** Words without their plural, and for Chinese each pair of characters. */
function terms(text: string): Set<string> {
  const spaced = text.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase();
  const words = (spaced.match(/[^\P{L}\p{sc=Han}]+|\d+/gu) ?? []).map((word) =>
    word.replace(/ies$/, 'y').replace(/e?s$|e$/, ''),
  );
  const pairs = [...spaced.matchAll(/(?=(\p{sc=Han}{2}))/gu)].map(([, pair = '']) => pair);
  return new Set([...words, ...pairs]);
}

/** Best first. A rare word counts for more than a common one, and one in the name for more than one in the description. */
function rank(tools: Tool[], query: string): Tool[] {
  const rows = tools.map((tool) => ({
    tool,
    inName: terms(tool.name),
    anywhere: terms(`${tool.name} ${tool.description}`),
    score: tool.name === query.trim() ? Number.MAX_SAFE_INTEGER : 0,
  }));
  for (const term of terms(query)) {
    const matches = rows.filter(({ anywhere }) => anywhere.has(term));
    for (const row of matches) row.score += Math.log(1 + rows.length / matches.length) * (row.inName.has(term) ? 3 : 1);
  }
  return rows
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ tool }) => tool);
}

/** Some names from each group, so that the model knows what there is to look for. */
function index(groups: Tool[][]): string {
  const room = INDEX_CHARACTERS / groups.length;
  const names = groups.map((group) => group.map(({ name }) => name).join(', '));
  return names
    .map((list) => (list.length > room ? `${list.slice(0, list.indexOf(',', room) + 1 || undefined)} …` : list))
    .join('\n');
}

/** `find_tool` and `use_tool`. Found tools are never added to the request, so the provider's prompt cache stays valid. */
function finders(groups: Tool[][]): Tool[] {
  const tools = groups.flat();
  const find: Tool<{ query: string }> = {
    name: FIND,
    description: `Search ${count(tools.length, 'more tool')} by keywords or name, to get their parameters. Then call one with ${USE}. Among them:\n${index(groups)}`,
    parameters: { type: 'object', properties: { query: { type: 'string' } }, required: ['query'] },
    onlyReads: async () => true,
    async run({ query }, { limit }) {
      const lines = rank(tools, query)
        .slice(0, MAX_FOUND)
        .map(({ name, description, parameters }) => JSON.stringify({ name, description, parameters }));
      while (lines.length > 1 && lines.join('\n').length > limit) lines.pop();
      return { content: lines.join('\n') || 'No tool matches. Try other words, in English too.' };
    },
  };
  const use: Tool<{ name: string; arguments?: object }> = {
    name: USE,
    description: `Call a tool that ${FIND} found.`,
    parameters: {
      type: 'object',
      properties: { name: { type: 'string' }, arguments: { type: 'object', additionalProperties: true } },
      required: ['name'],
    },
    async run({ name, arguments: args = {} }, context) {
      if (!tools.some((tool) => tool.name === name)) throw new Error(`There is no tool "${name}": use ${FIND}.`);
      return runTool(tools, { type: 'tool_call', id: '', name, args: JSON.stringify(args) }, context);
    },
  };
  return [find, use];
}

/** The core tools and each source's. When they are too many, the largest groups go behind a search. */
export function arrange(core: Tool[], given: Tool[][]): Tool[] {
  const taken = new Set([FIND, USE, ...core.map(({ name }) => name)]);
  const groups = given.map((group) => group.map((tool) => withValidName(tool, taken)));
  const hidden: Tool[][] = [];
  const shown = (): Tool[] => [...core, ...groups.filter((group) => !hidden.includes(group)).flat()];
  for (const group of groups.toSorted((a, b) => b.length - a.length)) {
    if (shown().length + (hidden.length ? 2 : 0) > MAX_OFFERED) hidden.push(group);
  }
  return hidden.length ? [...shown(), ...finders(hidden)] : shown();
}

import { UsageError } from '../../system/errors.ts';
import { displayPath, resolvePath } from '../../system/paths.ts';
import type { OpenKind } from '../configured/source.ts';
import type { Tool } from '../tool.ts';
import type { Find } from './base.ts';

const USUAL_HITS = 6;
const MAX_HITS = 20;

const open: OpenKind = (setup) => {
  const { name, config, folder } = setup;
  const paths = configuredPaths(name, config, folder);
  const places = paths.map((path) => displayPath(folder, path)).join(', ');
  let find: Find | undefined;
  const tool: Tool<{ query: string; limit?: number }> = {
    name,
    description: `Search the knowledge base (${places}) for passages. Cite them as file:line in your answer.`,
    parameters: {
      type: 'object',
      properties: { query: { type: 'string', minLength: 1, maxLength: 2000 }, limit: { type: 'integer', minimum: 1 } },
      required: ['query'],
    },
    onlyReads: async () => true,
    async run({ query, limit: most = USUAL_HITS }, { gate, signal, limit }) {
      const [{ openBase }, { cite }] = await Promise.all([import('./base.ts'), import('./search.ts')]);
      find ??= openBase(paths, setup, gate.secrets.mask);
      const passages = (await find(query, Math.min(most, MAX_HITS), signal)).map((hit) => cite(gate.cwd, hit));
      while (passages.length > 1 && passages.join('\n\n').length > limit) passages.pop();
      return { content: passages.join('\n\n') || 'Nothing matches. Try other words.' };
    },
  };
  return async () => [tool];
};

export default open;

/** The paths under an entry's `knowledge` key. */
export function configuredPaths(name: string, config: unknown, folder: string): string[] {
  const paths = [config].flat();
  if (paths.length === 0 || !paths.every((path): path is string => typeof path === 'string' && path !== '')) {
    throw new UsageError(`\`tools.${name}.knowledge\` must be a path, or a list of paths.`);
  }
  return paths.map((path) => resolvePath(folder, path));
}

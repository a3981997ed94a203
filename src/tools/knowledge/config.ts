import { UsageError } from '../../system/errors.ts';
import { resolvePath } from '../../system/paths.ts';

/** The paths under an entry's `knowledge` key. */
export function configuredPaths(name: string, config: unknown, folder: string): string[] {
  const paths = [config].flat();
  if (paths.length === 0 || !paths.every((path): path is string => typeof path === 'string' && path !== '')) {
    throw new UsageError(`\`tools.${name}.knowledge\` must be a path, or a list of paths.`);
  }
  return paths.map((path) => resolvePath(folder, path));
}

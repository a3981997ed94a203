import { type LocatedAddon, locateAddon } from '../../system/addons.ts';
import { NotRunError } from '../../system/errors.ts';
import { cacheFolder } from '../../system/folders.ts';
import type { Purpose } from './catalog.ts';
import { RUNTIME, RUNTIME_SIZE } from './runtime.ts';
import { findModelFile, type ModelFile, type StoreOptions } from './store.ts';

const DECLINED: Record<Purpose, [message: string, hint: string]> = {
  chat: [
    'The embedded model needs a download, which was not approved.',
    "Run again with --yes to allow it, or set a provider's key, such as OPENAI_API_KEY.",
  ],
  embedding: ['The embedding model needs a download, which was not approved.', 'Run `tiller index --yes` to allow it.'],
};

/** The runtime and the model that `name` stands for. Whichever is missing is downloaded, after one question. */
export async function obtain(
  name: string | undefined,
  options: StoreOptions,
): Promise<{ runtime: LocatedAddon; file: ModelFile }> {
  const runtime = await locateAddon(RUNTIME);
  const file = await findModelFile(name, options);
  const wanted = [file.download, !runtime.installed && `${RUNTIME.title} (${RUNTIME_SIZE} from npm)`].filter(Boolean);
  if (wanted.length > 0 && !(await options.host.confirm(`Download ${wanted.join(' and ')} to ${cacheFolder()}?`))) {
    throw new NotRunError(...DECLINED[options.purpose]);
  }
  if (!runtime.installed) await runtime.install(options);
  await file.prepare?.();
  return { runtime, file };
}

import type { InstallOptions, LocatedAddon } from '../../system/addons.ts';
import { NotRunError } from '../../system/errors.ts';
import { cacheFolder } from '../../system/folders.ts';
import { RUNTIME, RUNTIME_SIZE } from './runtime.ts';
import type { ModelFile } from './store.ts';

/** Gets whichever of the runtime and the model is missing, after one question. `refusal` is what a no is told. */
export async function obtain(
  runtime: LocatedAddon,
  file: ModelFile,
  options: InstallOptions,
  refusal: [message: string, hint: string],
): Promise<void> {
  const wanted = [file.download, !runtime.installed && `${RUNTIME.title} (${RUNTIME_SIZE} from npm)`].filter(Boolean);
  if (wanted.length > 0 && !(await options.host.confirm(`Download ${wanted.join(' and ')} to ${cacheFolder()}?`))) {
    throw new NotRunError(...refusal);
  }
  if (!runtime.installed) await runtime.install(options);
  await file.prepare?.();
}

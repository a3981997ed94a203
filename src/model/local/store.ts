// From a model's name to a GGUF file on disk. A model that is already there costs no network and little code.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { InstallOptions } from '../../system/addons.ts';
import { UsageError } from '../../system/errors.ts';
import { cacheFolder, folderKey } from '../../system/folders.ts';
import { resolvePath } from '../../system/paths.ts';
import { DEFAULT_MODELS, PINNED_MODELS, type Purpose } from './catalog.ts';
import type { HubModel } from './hub.ts';
import { isCheckpointFile, POOLING_FILE } from './import/layout.ts';

export interface ModelFile {
  name: string;
  path: string;
  /** What `prepare` would download, in words for the user. */
  download?: string;
  /** Downloads and imports as needed. Absent if the file is ready. */
  prepare?(): Promise<void>;
}

export interface StoreOptions extends InstallOptions {
  purpose: Purpose;
}

/** Raise it when an import of the same checkpoint would come out differently. */
const STORE_VERSION = 1;
const FOLDERS: Record<Purpose, string> = { chat: 'models', embedding: 'embedders' };

const shortName = (path: string): string =>
  basename(path)
    .replace(/\.gguf$/i, '')
    .toLowerCase();

/** Each source has a folder of its own, which ends up holding one file. */
function stored(source: string, { purpose }: StoreOptions, edition = 'model'): ModelFile {
  const path = join(cacheFolder(), FOLDERS[purpose], folderKey(source), `${edition}.v${STORE_VERSION}.gguf`);
  return { name: shortName(source), path };
}

function sourceOf({ repository, files }: HubModel): string {
  return files.length === 1 ? `hf:${repository}/${files[0]?.path}` : `hf:${repository}`;
}

function storedPin(model: HubModel, options: StoreOptions): ModelFile {
  return stored(sourceOf(model), options, model.revision.slice(0, 12));
}

/** The first that is on disk, which is how the choice is remembered; or else the first that the hub serves. */
async function firstAvailable(models: HubModel[], options: StoreOptions): Promise<ModelFile> {
  const ready = models.map((model) => storedPin(model, options)).find(({ path }) => existsSync(path));
  if (ready) return ready;
  const { firstServed, planDownload } = await import('./prepare.ts');
  const model = await firstServed(models, options);
  return planDownload(model, storedPin(model, options), options);
}

async function fromHub(source: string, options: StoreOptions): Promise<ModelFile> {
  const [, repository, file] = /^hf:(\w[\w.-]*\/\w[\w.-]*)(?:\/(.+))?$/.exec(source) ?? [];
  if (!repository) throw new UsageError(`local/${source} is not of the form local/hf:OWNER/REPO[/FILE].`);
  if (options.purpose === 'embedding' && !file) {
    throw new UsageError(
      `The embedding model local/${source} names no GGUF file.`,
      'Write local/hf:OWNER/REPO/FILE.gguf, or download the checkpoint and write local/FOLDER.',
    );
  }
  const target = stored(source, options);
  if (existsSync(target.path)) return target;
  const { findOnHub, planDownload } = await import('./prepare.ts');
  return planDownload(await findOnHub(repository, file, options), target, options);
}

async function fromFolder(folder: string, options: StoreOptions): Promise<ModelFile> {
  const stamps = [...readdirSync(folder), ...(options.purpose === 'embedding' ? [POOLING_FILE] : [])]
    .filter(isCheckpointFile)
    .sort()
    .map((name) => {
      const { size, mtimeMs, ctimeMs } = statSync(join(folder, name), { throwIfNoEntry: false }) ?? {};
      return [name, size, mtimeMs, ctimeMs];
    });
  const target = stored(folder, options, folderKey(JSON.stringify(stamps)).slice(-16));
  if (existsSync(target.path)) return target;
  return (await import('./prepare.ts')).planImport(folder, target, options);
}

/** `name` is what follows `local/`. */
export async function findModelFile(name: string | undefined, options: StoreOptions): Promise<ModelFile> {
  if (!name) return firstAvailable(DEFAULT_MODELS[options.purpose], options);
  const pinned = PINNED_MODELS[options.purpose].find((model) =>
    [`hf:${model.repository}`, model.repository, sourceOf(model), shortName(sourceOf(model))].some(
      (known) => known.toLowerCase() === name.toLowerCase(),
    ),
  );
  if (pinned) return firstAvailable([pinned], options);
  if (name.startsWith('hf:')) return fromHub(name, options);
  // The shell leaves a tilde alone after `local/`.
  const path = resolvePath(process.cwd(), name);
  if (!existsSync(path)) {
    throw new UsageError(
      `There is no model at ${path}.`,
      'After local/ comes a GGUF file, a checkpoint folder, or hf:OWNER/REPO[/FILE].',
    );
  }
  return statSync(path).isDirectory() ? fromFolder(realpathSync(path), options) : { name: shortName(path), path };
}

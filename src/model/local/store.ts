// From a model's name to a GGUF file on disk. A model that is already there costs no network and little code.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import type { InstallOptions } from '../../system/addons.ts';
import { UsageError } from '../../system/errors.ts';
import { cacheFolder, folderKey } from '../../system/folders.ts';
import { DEFAULT_MODELS, PINNED_MODELS } from './catalog.ts';
import type { HubModel } from './hub.ts';
import { isCheckpointFile } from './import/layout.ts';

export interface ModelFile {
  name: string;
  path: string;
  /** What `prepare` would download, in words for the user. */
  download?: string;
  /** Downloads and imports as needed. Absent if the file is ready. */
  prepare?(): Promise<void>;
}

/** Raise it when an import of the same checkpoint would come out differently. */
const STORE_VERSION = 1;

const shortName = (path: string): string =>
  basename(path)
    .replace(/\.gguf$/i, '')
    .toLowerCase();

/** Each source has a folder of its own, which ends up holding one file. */
function stored(source: string, edition = 'model'): ModelFile {
  const path = join(cacheFolder(), 'models', folderKey(source), `${edition}.v${STORE_VERSION}.gguf`);
  return { name: shortName(source), path };
}

function sourceOf({ repository, files }: HubModel): string {
  return files.length === 1 ? `hf:${repository}/${files[0]?.path}` : `hf:${repository}`;
}

function storedPin(model: HubModel): ModelFile {
  return stored(sourceOf(model), model.revision.slice(0, 12));
}

/** The first that is on disk, which is how the choice is remembered; or else the first that the hub serves. */
async function firstAvailable(models: HubModel[], options: InstallOptions): Promise<ModelFile> {
  const ready = models.map(storedPin).find(({ path }) => existsSync(path));
  if (ready) return ready;
  const { firstServed, planDownload } = await import('./prepare.ts');
  const model = await firstServed(models, options);
  return planDownload(model, storedPin(model), options);
}

async function fromHub(source: string, options: InstallOptions): Promise<ModelFile> {
  const [, repository, file] = /^hf:(\w[\w.-]*\/\w[\w.-]*)(?:\/(.+))?$/.exec(source) ?? [];
  if (!repository) throw new UsageError(`local/${source} is not of the form local/hf:OWNER/REPO[/FILE].`);
  const target = stored(source);
  if (existsSync(target.path)) return target;
  const { findOnHub, planDownload } = await import('./prepare.ts');
  return planDownload(await findOnHub(repository, file, options), target, options);
}

async function fromFolder(folder: string, options: InstallOptions): Promise<ModelFile> {
  const stamps = readdirSync(folder)
    .filter(isCheckpointFile)
    .sort()
    .map((name) => {
      const { size, mtimeMs, ctimeMs } = statSync(join(folder, name), { throwIfNoEntry: false }) ?? {};
      return [name, size, mtimeMs, ctimeMs];
    });
  const target = stored(folder, folderKey(JSON.stringify(stamps)).slice(-16));
  if (existsSync(target.path)) return target;
  return (await import('./prepare.ts')).planImport(folder, target, options);
}

export async function findModelFile(name: string | undefined, options: InstallOptions): Promise<ModelFile> {
  if (!name) return firstAvailable(DEFAULT_MODELS, options);
  const pinned = PINNED_MODELS.find((model) =>
    [`hf:${model.repository}`, sourceOf(model), shortName(sourceOf(model))].includes(name),
  );
  if (pinned) return firstAvailable([pinned], options);
  if (name.startsWith('hf:')) return fromHub(name, options);
  // The shell leaves a tilde alone after `local/`.
  const path = name.startsWith('~/') ? join(homedir(), name.slice(2)) : resolve(name);
  if (!existsSync(path)) {
    throw new UsageError(
      `There is no model at ${path}.`,
      'After local/ comes a GGUF file, a checkpoint folder, or hf:OWNER/REPO[/FILE].',
    );
  }
  return statSync(path).isDirectory() ? fromFolder(realpathSync(path), options) : { name: shortName(path), path };
}

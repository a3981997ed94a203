// The slow first use of a model: download it, import it, and leave one GGUF file in the cache.
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errorCode, TillerError } from '../../system/errors.ts';
import { makePrivateFolder } from '../../system/files.ts';
import { lock } from '../../system/lock.ts';
import { formatBytes } from '../../system/text.ts';
import { DISK_HINT, requireSpace } from './disk.ts';
import { bytesHeld, download } from './download.ts';
import { checkAccess, type HubFile, type HubModel, HubRefusal, hubName, lookUp, readConfig } from './hub.ts';
import { describeBert } from './import/bert.ts';
import { importCheckpoint } from './import/checkpoint.ts';
import { isWeightsFile } from './import/layout.ts';
import { describeLlama, parseConfig } from './import/llama.ts';
import type { ModelFile, StoreOptions } from './store.ts';

/** Each reads all but the weights, and refuses what can't be imported. */
const DESCRIBE = { chat: describeLlama, embedding: describeBert };
/** Roughly what an import adds to the disk, as a share of the checkpoint. The importer checks the exact size. */
const IMPORT_SHARE = 0.3;

const totalBytes = (files: HubFile[]): number => files.reduce((sum, file) => sum + file.bytes, 0);
const isCheckpoint = (model: HubModel): boolean => model.files.length > 1;

export async function firstServed(models: HubModel[], options: StoreOptions): Promise<HubModel> {
  const [model, ...others] = models as [HubModel, ...HubModel[]];
  try {
    await checkAccess(model, options);
    return model;
  } catch (error) {
    if (!(error instanceof HubRefusal) || others.length === 0) throw error;
    options.host.notice(`${error.message} The next choice is ${others[0]?.repository}.`);
    return firstServed(others, options);
  }
}

export async function findOnHub(
  repository: string,
  file: string | undefined,
  options: StoreOptions,
): Promise<HubModel> {
  const model = await lookUp(repository, file, options);
  await checkAccess(model, options);
  if (isCheckpoint(model)) parseConfig(await readConfig(model, options), repository);
  return model;
}

/** Lets one Tiller at a time run `make`, which returns the finished file. All else in the folder then goes. */
async function build(
  target: ModelFile,
  options: StoreOptions,
  make: (folder: string) => Promise<string>,
): Promise<void> {
  const { host, signal } = options;
  const folder = dirname(target.path);
  const release = await lock(`${folder}.lock`, signal, () =>
    host.notice(`Another Tiller is preparing ${target.name}.`),
  );
  try {
    if (!existsSync(target.path)) renameSync(await make(makePrivateFolder(folder)), target.path);
    for (const name of readdirSync(folder)) {
      if (name !== basename(target.path)) rmSync(join(folder, name), { recursive: true, force: true });
    }
  } catch (error) {
    if (!['ENOSPC', 'EDQUOT'].includes(errorCode(error) ?? '')) throw error;
    throw new TillerError(`The disk that holds ${folder} is full.`, DISK_HINT);
  } finally {
    host.progress(undefined);
    release();
  }
}

async function importInto(folder: string, checkpoint: string, name: string, options: StoreOptions): Promise<string> {
  const draft = join(folder, 'import.part');
  const blueprint = DESCRIBE[options.purpose](checkpoint, checkpoint);
  await importCheckpoint(checkpoint, blueprint, draft, options.signal, (done, total) =>
    options.host.progress(`Importing ${name}`, done, total),
  );
  return draft;
}

export function planImport(checkpoint: string, target: ModelFile, options: StoreOptions): ModelFile {
  // A checkpoint that can't be imported is refused before the runtime is downloaded for it.
  DESCRIBE[options.purpose](checkpoint, checkpoint);
  const prepare = (): Promise<void> =>
    build(target, options, (folder) => importInto(folder, checkpoint, target.name, options));
  return { ...target, prepare };
}

async function fetchModel(model: HubModel, folder: string, name: string, options: StoreOptions): Promise<string> {
  const { host, proxy, signal } = options;
  const downloads = makePrivateFolder(join(folder, model.revision));
  // A checkpoint's files have names that Tiller knows. Any other path is the hub's word, and could lead anywhere.
  const placeOf = ({ path }: HubFile): string => join(downloads, isCheckpoint(model) ? path : basename(path));
  const total = totalBytes(model.files);
  const held = model.files.reduce((sum, file) => sum + bytesHeld(placeOf(file)), 0);
  requireSpace(folder, total - held + (isCheckpoint(model) ? total * IMPORT_SHARE : 0));
  let done = 0;
  const fetchAll = async (files: HubFile[]): Promise<void> => {
    for (const file of files) {
      const onProgress = (bytes: number): void => host.progress(`Downloading ${name}`, done + bytes, total);
      onProgress(bytesHeld(placeOf(file)));
      makePrivateFolder(dirname(placeOf(file)));
      await download(model, file, placeOf(file), { proxy, signal, onProgress });
      done += file.bytes;
    }
  };
  await fetchAll(model.files.filter(({ path }) => !isWeightsFile(path)));
  if (!isCheckpoint(model)) return placeOf(model.files[0] as HubFile);
  // The small files tell whether the large ones are worth having.
  DESCRIBE[options.purpose](downloads, model.repository);
  await fetchAll(model.files.filter(({ path }) => isWeightsFile(path)));
  return importInto(folder, downloads, name, options);
}

export function planDownload(model: HubModel, target: ModelFile, options: StoreOptions): ModelFile {
  const note = isCheckpoint(model) ? ', kept as a smaller copy' : '';
  return {
    ...target,
    download: `the model ${model.repository} (${formatBytes(totalBytes(model.files))} from ${hubName()}${note})`,
    prepare: () => build(target, options, (folder) => fetchModel(model, folder, target.name, options)),
  };
}

// The slow first use of a model: download it, import it, and leave one GGUF file in the cache.
import { existsSync, readdirSync, renameSync, rmSync, statfsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { InstallOptions } from '../../system/addons.ts';
import { errorCode, TillerError } from '../../system/errors.ts';
import { makePrivateFolder } from '../../system/files.ts';
import { lock } from '../../system/lock.ts';
import { formatBytes } from '../../system/text.ts';
import type { Purpose, Source } from './catalog.ts';
import { bytesHeld, download } from './download.ts';
import { checkAccess, type HubFile, type HubModel, HubRefusal, hubName, lookUp, readConfig } from './hub.ts';
import { describeBert } from './import/bert.ts';
import { importCheckpoint } from './import/checkpoint.ts';
import { isWeightsFile } from './import/layout.ts';
import { describeLlama, parseConfig } from './import/llama.ts';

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

/** Each reads all but the weights, and refuses what can't be imported. */
const DESCRIBE = { chat: describeLlama, embedding: describeBert };
/** Roughly what an import adds to the disk, as a share of the checkpoint. The importer checks the exact size. */
const IMPORT_SHARE = 0.3;
const DISK_HINT = 'Free some space, or set XDG_CACHE_HOME to a folder on a larger disk.';

const totalBytes = (files: HubFile[]): number => files.reduce((sum, file) => sum + file.bytes, 0);
const isCheckpoint = (model: HubModel): boolean => model.files.length > 1;

/** Fails before the work starts, rather than after it has filled the disk. */
function requireSpace(folder: string, bytes: number): void {
  const { bavail, bsize, blocks } = statfsSync(folder);
  // Some network and virtual file systems report no size at all.
  if (blocks === 0 || bavail * bsize >= bytes) return;
  throw new TillerError(
    `The model needs ${formatBytes(bytes)} more in ${folder}, where ${formatBytes(bavail * bsize)} is free.`,
    DISK_HINT,
  );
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
  await importCheckpoint(checkpoint, blueprint, draft, {
    signal: options.signal,
    onStart: (bytes) => requireSpace(folder, bytes),
    onProgress: (done, total) => options.host.progress(`Importing ${name}`, done, total),
  });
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

function planDownload(model: HubModel, target: ModelFile, options: StoreOptions): ModelFile {
  const note = isCheckpoint(model) ? ', kept as a smaller copy' : '';
  return {
    ...target,
    download: `the model ${model.repository} (${formatBytes(totalBytes(model.files))} from ${hubName()}${note})`,
    prepare: () => build(target, options, (folder) => fetchModel(model, folder, target.name, options)),
  };
}

/** The files of a source, once the hub has shown that it serves them. */
async function findOnHub(source: Source, options: StoreOptions): Promise<HubModel> {
  const isPinned = 'files' in source;
  const model = isPinned ? source : await lookUp(source.repository, source.file, options);
  await checkAccess(model, options);
  if (!isPinned && isCheckpoint(model)) parseConfig(await readConfig(model, options), source.repository);
  return model;
}

/** Plans the download of the first source that the hub serves. Each is asked for once. */
export async function planFirstServed(
  sources: Source[],
  targetOf: (source: Source) => ModelFile,
  options: StoreOptions,
): Promise<ModelFile> {
  const [source, ...others] = sources as [Source, ...Source[]];
  try {
    return planDownload(await findOnHub(source, options), targetOf(source), options);
  } catch (error) {
    if (!(error instanceof HubRefusal) || others.length === 0) throw error;
    options.host.notice(`${error.message} The next choice is ${others[0]?.repository}.`);
    return planFirstServed(others, targetOf, options);
  }
}

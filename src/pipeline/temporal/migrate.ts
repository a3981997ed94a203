// Reads a run of version 1, which kept numbered pages in the store, and writes it again as records.
import type { Hash } from '../schedule/types.ts';
import { emptyLedger } from '../task/ledger.ts';
import { decide, type LimiterState, type LimitRequest } from './limiter.ts';
import { type ObjectStore, putObject } from './objects.ts';
import type { Entry, RunRequest } from './run-state.ts';

type OldEntry = (Entry | LimitRequest) & { time: number; name: string; hash?: Hash };
type Page = { by: string; entries: OldEntry[]; pack?: { name: string } };

const isFile = (key: string): boolean => key.startsWith('file ');

/** Returns its request. Its workers may still be adding pages, so this is repeated at each opening, and gives the same records. */
export async function migrateRun(objects: ObjectStore): Promise<RunRequest> {
  const request: RunRequest = { ...JSON.parse(await objects.read('order')), upload: { records: [], files: {} } };
  const limits: LimiterState = { before: request.spent, ledger: emptyLedger(), grants: {} };
  const files = new Map<string, string>();
  const pages = (await objects.list()).filter((name) => name.startsWith('page-')).length;
  let after: Hash[] = [];
  for (let number = 0; number < pages; number++) {
    const { by, pack, entries: old }: Page = JSON.parse(await objects.read(`page-${number}`));
    const texts = Object.entries<string>(pack ? JSON.parse(await objects.read(pack.name)) : {});
    for (const [key, text] of texts) if (isFile(key)) files.set(key, text);
    const contents = texts.flatMap(([key, text]) => (isFile(key) ? [] : text));
    const entries = old.flatMap((entry): Entry | [] => {
      if (entry.type === 'reserve' || entry.type === 'settle' || entry.type === 'lost') {
        decide(limits, { ...entry, by } as LimitRequest, entry.time);
        return [];
      }
      if (by === 'project' && entry.hash) request.upload.files[entry.name] = entry.hash;
      return by === 'project' ? [] : ({ ...entry, data: files.get(`file ${entry.hash}`) } as Entry);
    });
    after = [await putObject(objects, { after, contents, entries })];
  }
  for (const [owner, { committed }] of Object.entries(limits.ledger.accounts)) request.spent[owner] = committed;
  return request;
}

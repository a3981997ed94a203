import type { FileProbe } from './types.ts';

const MAX_ENTRIES = 1_000_000;

/** The probe for one review. It resolves each path once, and throws when the review has listed too much in all. */
export function boundedProbe(files: FileProbe): FileProbe {
  const resolved = new Map<string, string | undefined>();
  let seen = 0;
  function counted<Listing extends unknown[] | undefined>(listing: Listing): Listing {
    seen += listing?.length ?? 0;
    if (seen > MAX_ENTRIES) throw new RangeError('past the limits');
    return listing;
  }
  return {
    realpath(path) {
      if (!resolved.has(path)) resolved.set(path, files.realpath(path));
      return resolved.get(path);
    },
    list: (folder) => counted(files.list(folder)),
    entries: (folder) => counted(files.entries(folder)),
    isFolder: files.isFolder,
  };
}

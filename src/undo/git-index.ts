const HEADER_BYTES = 12;
const STAT_BYTES = 40;
const HASH_BYTES = 20;

/**
 * What a git index says is staged, without its cache of file times. A mere `git status` rewrites that cache, which must
 * not count as a later edit. Undefined for a format other than the usual (versions 2 and 3, with SHA-1).
 */
export function stagedIn(index: Buffer): string | undefined {
  if (index.length < HEADER_BYTES || index.toString('latin1', 0, 4) !== 'DIRC' || index.readUInt32BE(4) > 3)
    return undefined;
  let staged = '';
  let at = HEADER_BYTES;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const flags = at + STAT_BYTES + HASH_BYTES;
    const name = flags + ((index[flags] ?? 0) & 0x40 ? 4 : 2);
    const end = index.indexOf(0, name);
    if (end <= name) return undefined;
    staged += index.toString('latin1', at + 24, at + 28) + index.toString('latin1', at + STAT_BYTES, end + 1);
    at += (end - at + 8) & ~7;
  }
  return staged;
}

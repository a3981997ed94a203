import { type Call, deletes, mentions, note, reads, unproved, writes } from '../call.ts';
import { has, type Options, parseOptions, valuesOf } from '../options.ts';
import { mayBeOption } from '../paths.ts';
import { display, isKnown } from '../values.ts';
import { does, type Row, type Table } from './row.ts';

const TAR_FLAGS = `-acdhjJkmOprtuvxzZ -fCTX= --list --create --extract --get --append --update --diff --compare --to-stdout
  --verbose --gzip --gunzip --bzip2 --xz --zstd --lzma --auto-compress --wildcards --no-anchored --full-time --numeric-owner
  --remove-files --preserve-permissions --no-same-owner --file= --directory= --exclude= --strip-components= --files-from=`;

/** In `tar tzf x`, each letter that takes a value takes the next word. */
function withDashes([first = '', ...rest]: string[]): string[] {
  if (!/^[a-zA-Z]+$/.test(first)) return [first, ...rest];
  return [...[...first].flatMap((letter) => [`-${letter}`, ...rest.splice(0, /[fCTX]/.test(letter) ? 1 : 0)]), ...rest];
}

function tar(call: Call, args: string[]): void {
  const options = parseOptions(withDashes(args), {
    flags: TAR_FLAGS,
    mayBeOption: (word) => mayBeOption(call.scope, word),
  });
  const archives = valuesOf(options, '-f --file').filter((archive) => archive !== '-');
  if (has(options, '-c -r -u --create --append --update')) {
    for (const archive of archives) writes(call, archive, 'writes an archive');
    if (archives.length === 0) note(call, 'writes', 'writes an archive');
    for (const file of options.operands) reads(call, file, true);
    if (has(options, '--remove-files')) for (const file of options.operands) deletes(call, file, true);
  } else {
    if (has(options, '-x --extract --get') && !has(options, '-O --to-stdout')) note(call, 'writes', 'unpacks files');
    if (!has(options, '-t --list')) for (const member of options.operands) mentions(call, member);
    for (const archive of archives) reads(call, archive);
  }
  if (archives.some((archive) => /^[^/]*:/.test(archive))) note(call, 'network', 'uses the network');
  if (
    options.unknown !== undefined ||
    has(options, '-T --files-from') ||
    !archives.every((name) => isKnown(name) || name.includes('/'))
  ) {
    unproved(call, `can't be proved harmless: tar with ${display(options.unknown ?? 'names from elsewhere')}`);
  }
}

function compress(call: Call, options: Options): void {
  const keepsFiles =
    has(options, '-c --stdout --to-stdout') ||
    (has(options, '-l -t --list --test') && !has(options, '-d -z --decompress --uncompress'));
  if (!keepsFiles && options.operands.length > 0) note(call, 'writes', 'replaces files with packed or unpacked ones');
}

const COMPRESSOR: Row = {
  flags:
    '-#cdfklnqtvz -T=? --stdout --to-stdout --list --test --decompress --uncompress --no-name --name --threads --extreme --keep --force --quiet --verbose --fast --best',
  operands: 'read...',
  about: '-V -h',
  check: compress,
};

export const ARCHIVES: Table = {
  'tar gtar bsdtar': { traits: ['weak', 'wide'], steeredBy: '$TAR_OPTIONS $TAPE', parse: tar },
  'gzip gunzip pigz bzip2 bunzip2 xz unxz lzma unlzma zstd unzstd brotli compress uncompress': COMPRESSOR,
  unzip: does('writes', 'unpacks files', {
    flags: '-clpqtvzZ1',
    only: /^(?!-[^x])/,
    steeredBy: '$UNZIP $UNZIPOPT',
    ordered: true,
    unless: '-l -p -t -v -z -Z -c',
    operands: 'read...',
  }),
  zipinfo: { flags: '*', operands: 'name...' },
  zip: does('unknown', 'writes an archive', {
    flags: '-sf',
    wholeWords: true,
    unless: '-sf',
    operands: 'name',
    traits: ['wide'],
  }),
  '7z 7za 7zr 7zz unrar rar': does('unknown', 'packs or unpacks files', {
    verbs: { 'l t': { flags: '-slt -ba', wholeWords: true, operands: 'name...' } },
  }),
  'jar ar': does('unknown', 'packs or unpacks files', {
    flags: '-tvf --list --file=',
    unless: '-t --list',
    operands: 'name...',
    verbs: { 't tv tf tvf': { operands: 'name...' } },
  }),
  cpio: does('unknown', 'packs or unpacks files', { flags: '-itv --list', unless: '-t --list' }),
};

import { posix } from 'node:path';
import {
  addTarget,
  anywhere,
  type Call,
  deletes,
  effectOf,
  mentions,
  note,
  raise,
  reads,
  somewhereIn,
  unproved,
  writes,
} from '../call.ts';
import { has, type Options, parseOptions, valuesOf } from '../options.ts';
import { mayBeOption } from '../paths.ts';
import { display, isKnown } from '../values.ts';
import { does, type Row, type RowTable } from './row.ts';

const TAR_FLAGS = `-acdhjJkmOprtuvxzZ -fCTX= --list --create --extract --get --append --update --diff --compare --to-stdout
  --verbose --gzip --gunzip --bzip2 --xz --zstd --lzma --auto-compress --wildcards --no-anchored --full-time --numeric-owner
  --remove-files --preserve-permissions --no-same-owner --file= --directory= --exclude= --strip-components= --files-from=
  --keep-old-files --skip-old-files --overwrite --same-owner --exclude-vcs --exclude-from= --totals --utc --occurrence`;

/** In `tar tzf x`, each letter that takes a value takes the next word. */
export function withDashes([first = '', ...rest]: string[]): string[] {
  if (!/^[a-zA-Z]+$/.test(first)) return [first, ...rest];
  return [...[...first].flatMap((letter) => [`-${letter}`, ...rest.splice(0, /[fCTX]/.test(letter) ? 1 : 0)]), ...rest];
}

function tarCreates(call: Call, options: Options, archives: string[]): void {
  for (const archive of archives) writes(call, archive, 'writes an archive');
  if (archives.length === 0) note(call, 'writes', 'writes an archive');
  for (const file of options.operands) reads(call, file, true);
  if (!has(options, '--remove-files')) return;
  for (const file of options.operands) deletes(call, file, true);
  if (options.unknown !== undefined || has(options, '-C -T -h --directory --files-from')) anywhere(call, 'deletes');
}

function tarReads(call: Call, options: Options, archives: string[]): void {
  if (has(options, '-x --extract --get') && !has(options, '-O --to-stdout')) {
    // Each folder is relative to the one before.
    const steps = valuesOf(options, '-C --directory');
    const folder = steps.reduce((from, to) => (to.startsWith('/') ? to : `${from}/${to}`), '.');
    somewhereIn(call, 'writes', folder);
    raise(call, 3, 'unpacks files');
  }
  if (!has(options, '-t --list')) for (const member of options.operands) mentions(call, member);
  for (const archive of archives) reads(call, archive);
}

export function tar(call: Call, args: string[], ordered: boolean = false): void {
  const options = parseOptions(call.scope, withDashes(args), { flags: TAR_FLAGS, ordered });
  const archives = valuesOf(options, '-f --file').filter((archive) => archive !== '-');
  if (has(options, '-c -r -u --create --append --update')) tarCreates(call, options, archives);
  else tarReads(call, options, archives);
  if (archives.some((archive) => /^[^/]*:/.test(archive))) note(call, 'network', 'uses the network');
  const mayBeRemote = archives.some((name) => !isKnown(name) && !name.includes('/'));
  if (options.unknown !== undefined || has(options, '-T --files-from') || mayBeRemote)
    unproved(call, `can't be proved harmless: tar with ${display(options.unknown ?? 'names from elsewhere')}`);
}

const PACKED = /\.(?:gz|bz2?|xz|lzma|zst|br|Z)$|\.t(?:gz|bz2?|xz|lz|zst)$/;

const unpackedName = (file: string): string =>
  file.replace(PACKED, (suffix) => (suffix.startsWith('.t') ? '.tar' : ''));

function convertFile(call: Call, options: Options, file: string, suffix: string, removes: boolean): void {
  const unpacks = has(options, '-d --decompress --uncompress') || /^[gb]?un/.test(call.layers.at(-1)?.[0] ?? '');
  raise(call, 3, unpacks ? 'unpacks files' : 'packs files');
  if (has(options, '-r --recursive')) {
    somewhereIn(call, 'writes', file);
    if (removes) somewhereIn(call, 'deletes', file);
    return;
  }
  const named = options.unknown === undefined && !has(options, '--name') && (!unpacks || PACKED.test(file));
  if (!named) somewhereIn(call, 'writes', posix.dirname(file));
  else if (!has(options, '-o')) writes(call, unpacks ? unpackedName(file) : file + suffix);
  if (removes) addTarget(call, 'deletes', file);
}

/** A program that puts a file with this suffix in the place of each operand or, if `keeps`, beside it. */
function compressor(suffix: string, keeps: boolean = false): Row {
  return {
    flags: `-#cdfklnqrtvz -T=? -o=write --stdout --to-stdout --list --test --decompress --uncompress --no-name --name --threads
      --extreme --keep --rm --force --quiet --verbose --fast --best --recursive`,
    operands: 'read...',
    recursive: '-r --recursive',
    about: '-V -h',
    check(call, options) {
      const converts = has(options, '-d -z --decompress --uncompress');
      const onlyShows = has(options, '-c --stdout --to-stdout') || (has(options, '-l -t --list --test') && !converts);
      if (onlyShows && !has(options, '--rm')) return;
      const removes = has(options, '--rm') || !(keeps || has(options, '-k --keep'));
      for (const file of options.operands) if (file !== '-') convertFile(call, options, file, suffix, removes);
    },
  };
}

const UNZIP_SHOWS = '-l -p -t -v -z -Z -c';

function unzip(call: Call, options: Options): void {
  if (has(options, UNZIP_SHOWS)) return;
  // Unlike the other options, `-d` may come after the archive.
  const words = call.layers.at(-1) ?? [];
  const at = words.findIndex((word) => /^-[a-zA-Z]*?d/.test(word));
  somewhereIn(call, 'writes', at < 0 ? '.' : words[at]?.replace(/^.*?d/, '') || (words[at + 1] ?? '.'));
}

const ZIP_FLAGS = '-#dDfgjmqruvXy -PZn= --recurse-paths --junk-paths --move --quiet --update --delete --symlinks';

function zipInputs(call: Call, options: Options, files: string[]): void {
  const [recursive, moves] = [has(options, '-r --recurse-paths'), has(options, '-m --move')];
  for (const file of files) {
    reads(call, file, recursive);
    if (moves) deletes(call, file, recursive);
  }
  if (moves && options.unknown !== undefined) anywhere(call, 'deletes');
  if (moves && !has(options, '-y --symlinks')) effectOf(call, 'deletes').followsLinks = true;
}

function zip(call: Call, args: string[]): void {
  const [first, second = ''] = args;
  if (args.length === 2 && first === '-sf' && !mayBeOption(call.scope, second) && !second.startsWith('-')) return;
  const patterns = args.findIndex((word) => /^(?:-[xi]|--exclude|--include)$/.test(word));
  const options = parseOptions(call.scope, patterns < 0 ? args : args.slice(0, patterns), { flags: ZIP_FLAGS });
  const [archive = '-', ...files] = options.operands;
  raise(call, 3, 'writes an archive');
  if (archive !== '-') writes(call, posix.basename(archive).includes('.') ? archive : `${archive}.zip`);
  zipInputs(call, options, files);
  const lateOption = patterns >= 0 && args.slice(patterns).some((word) => /^-(?![xi]$)/.test(word));
  if (options.unknown !== undefined || lateOption) unproved(call, 'writes an archive');
}

export const ARCHIVES: RowTable = {
  'tar gtar bsdtar': { traits: ['weak', 'wide'], steeredBy: '$TAR_OPTIONS $TAPE', parse: tar },
  'gzip gunzip pigz unpigz': compressor('.gz'),
  'bzip2 bunzip2': compressor('.bz2'),
  'xz unxz': compressor('.xz'),
  'lzma unlzma': compressor('.lzma'),
  'compress uncompress': compressor('.Z'),
  'zstd unzstd': compressor('.zst', true),
  brotli: compressor('.br', true),
  lz4: does('writes', 'packs or unpacks files', {
    flags: '-cdqt',
    unless: '-c -t',
    operands: 'read',
    check(call, options) {
      if (has(options, '-d') && !has(options, '-c')) note(call, 'writes', 'unpacks files');
    },
  }),
  unzip: does('writes', 'unpacks files', {
    flags: '-clpqtvzZ1 -dIO=',
    only: /^(?!-[^x])/,
    steeredBy: '$UNZIP $UNZIPOPT',
    ordered: true,
    unless: UNZIP_SHOWS,
    check: unzip,
    operands: 'read...',
  }),
  zipinfo: { flags: '*', operands: 'name...' },
  zip: { traits: ['wide'], parse: zip },
  '7z 7za 7zr 7zz unrar rar': does('unknown', 'packs or unpacks files', {
    verbs: { 'l t': { flags: '-slt -ba', wholeWords: true, operands: 'name...' } },
  }),
  'jar ar': does('unknown', 'packs or unpacks files', {
    flags: '-tvf --list --file=',
    unless: '-t --list',
    optionFiles: true,
    operands: 'name...',
    // Options count after the archive too, and some load code.
    only: /^[^-]/,
    verbs: { 't tv tf tvf': { operands: 'name...' } },
  }),
  cpio: does('unknown', 'packs or unpacks files', { flags: '-itv --list', unless: '-t --list' }),
};

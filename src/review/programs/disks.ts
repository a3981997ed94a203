import { writes } from '../call.ts';
import { has } from '../options.ts';
import { does, REPORTS, type Row, type RowTable, reportsWith } from './row.ts';

const FORMATS: Row = does('unknown', 'formats a disk or an image', {
  flags: '*',
  traits: ['system', 'wide'],
  check(call, options) {
    // Elsewhere `-n` gives the label.
    if (has(options, '-n') && /^(?:mke2fs|mkfs\.ext\d)$/.test(call.layers.at(-1)?.[0] ?? '')) return;
    for (const operand of options.operands) if (operand.startsWith('/dev/')) writes(call, operand);
  },
});

/** A partition editor: a catastrophe only where the text names a step that erases. */
function partitions(erasing: RegExp, listing: string = ''): Row {
  return does('services', 'changes partitions', {
    ...reportsWith(listing, { unless: listing, operands: 'name...', only: /^\/dev\// }),
    traits: ['system', 'wide'],
    check(call) {
      const words = call.layers.at(-1) ?? [];
      if (!words.some((word) => erasing.test(word)) || words.some((word) => /^(?:-n|--no-act)$/.test(word))) return;
      for (const word of words) if (/^(?:\/dev\/|disk\d)/.test(word)) writes(call, word.replace(/^disk/, '/dev/disk'));
    },
  });
}

export const DISKS: RowTable = {
  'mkfs mke2fs mkswap mkdosfs mkntfs mkexfatfs mkudffs mkreiserfs newfs blkdiscard pvcreate': FORMATS,
  wipefs: partitions(/^(?:-\w*[ao]\w*|--all|--offset)$/, '-n --no-act'),
  'fdisk sfdisk gdisk parted': partitions(/^(?:--delete|mklabel|mktable|rm)$/, '-l --list'),
  sgdisk: partitions(/^(?:-[Zzo]|--zap(?:-all)?|--clear)$/, '-p --print'),
  'cryptsetup badblocks hdparm nvme': partitions(
    /^(?:luksFormat|luksErase|erase|format|sanitize|-[sv]*w[sv]*|--security-erase.*)$/,
  ),
  diskutil: {
    ...partitions(/^(?:erase|zero|random|secureErase|partition|reformat)/i),
    verbs: { 'list info': REPORTS },
  },
};

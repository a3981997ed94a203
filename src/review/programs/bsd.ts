import { tar } from './archives.ts';
import type { Row } from './row.ts';

/** How the BSD version of a program reads its arguments. Unless `ordered` is false, options end at the first operand. */
export interface BsdRow extends Pick<Row, 'ordered' | 'only' | 'parse'> {
  /** Options that it takes differently, written as in `Row.flags`. */
  flags?: string;
  /** Options that the program's own row lists, but that are not harmless here. */
  unsafe?: string;
}

/** Either version may be first on the PATH, so a command is read both ways. */
export const BSD: Record<string, BsdRow> = {
  [`cat head tail cut paste column nl rev fold fmt pr expand unexpand join comm cmp tsort look od hexdump uniq sort iconv
    ls stat du df wc readlink realpath md5 cksum sum xattr rm rmdir unlink mkdir mkfifo touch tee truncate cp mv ln link chmod
    chflags chown chgrp compress uncompress cpio crontab pmset sysctl ifconfig arp tcpdump`]: {},
  sed: { flags: '-iI=' },
  // It skips an option that it doesn't know, and takes the next word for the program.
  'awk nawk': { unsafe: '-b -M -e --source --file --field-separator --assign' },
  'grep egrep fgrep zgrep zegrep zfgrep bzgrep': { ordered: false, flags: '-C=? --context=?' },
  base64: { flags: '-i=read' },
  // In older versions, `-d` sets the kernel's daylight saving time.
  date: { unsafe: '-d' },
  mktemp: { flags: '-t=' },
  // It puts each name into a shell command.
  whereis: { only: /^[\w.+/-]+$/ },
  uuidgen: { flags: '-o=write' },
  'tar bsdtar': { parse: (call, args) => tar(call, args, true) },
  // Bash 3.2 refuses `-A`, and the variable keeps its old value.
  'declare typeset': { ordered: false, unsafe: '-A' },
};

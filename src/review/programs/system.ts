import { type Call, effectOf, note, raise, writes } from '../call.ts';
import { has, type Options } from '../options.ts';
import { display, isKnown, NUMBER, WORD } from '../values.ts';
import { does, REPORTS, REPORTS_ON_SYSTEM, type Row, type Table } from './row.ts';

/** A program that reports on the system with these options, and could change it with others. */
export const reportsWith = (flags: string, more: Row = {}): Row => ({ flags, traits: ['system'], ...more });
export const reportsWithWords = (flags: string, more: Row = {}): Row =>
  reportsWith(flags, { wholeWords: true, ...more });
const ANY_OPERANDS: Row = { operands: 'text...' };

function kill(call: Call, args: string[]): void {
  if (/^(?:-[lL]|--list|--table)$/.test(args[0] ?? '')) return;
  const signalWords = /^(?:-[sn]|--signal)$/.test(args[0] ?? '')
    ? 2
    : Number(args.length > 1 && /^-(?!-$)/.test(args[0] ?? ''));
  const probes = /^-?0$/.test(args[signalWords - 1] ?? '');
  const targets = args.slice(signalWords).filter((word) => word !== '--');
  if (probes && targets.every((target) => /^[\d\x04]+$/.test(target))) return;
  const pids = targets.filter((target) => /^\d+$/.test(target)).map(Number);
  Object.assign(effectOf(call, 'signals'), { pids, names: [], complete: pids.length === targets.length });
  raise(call, 3, 'stops or signals processes');
  if (targets.includes('-1') && !probes) raise(call, 4, 'stops every process');
}

function killByName(call: Call, options: Options): void {
  const names = options.operands.filter(isKnown).map(display);
  const complete = names.length > 0 && names.length === options.operands.length;
  Object.assign(effectOf(call, 'signals'), { pids: [], names, complete });
  raise(call, 3, 'stops or signals processes');
  const everyName = call.layers.at(-1)?.[0] === 'pkill' && names.some((name) => /^(?:\.[*+]?|\^)?$/.test(name));
  if (everyName && !has(options, '-P -g -s -t -x')) raise(call, 4, 'stops every process');
}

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

const SYSTEMCTL = `-alqr -tpPno= --all --full --quiet --user --system --failed --no-pager --no-legend --plain --value --reverse
  --recursive --before --after --show-types --no-ask-password --timestamp= --type= --state= --property= --lines= --output=`;
const verbsThatReport = (names: string, row: Row = REPORTS): Table => ({ [names]: row });
const NO_HOST: Row = { flags: '-a -p= --all --no-pager --no-legend --value --property=', operands: 'text...' };

export const SYSTEM: Table = {
  'uname tty locale getconf clear tput lsb_release sw_vers tabs mcookie uuidgen getopt infocmp': REPORTS,
  'whoami logname': { ...REPORTS_ON_SYSTEM, prints: WORD },
  arch: { prints: WORD },
  nproc: { ...REPORTS, prints: NUMBER },
  id: {
    ...REPORTS_ON_SYSTEM,
    check(call, options) {
      if (has(options, '-u -g')) call.output = WORD;
    },
  },
  [`groups users who w last lastb pinky uptime free vmstat iostat mpstat lscpu lsmem lsblk lsusb lsmod lsns lslocks lslogins lsipc
    lsscsi findmnt mountpoint pstree pwdx ipcs hostid runlevel vm_stat system_profiler ioreg kextstat modinfo acpi
    getenforce sestatus aa-status systemd-detect-virt systemd-cgls getcap quota atq fc-list fc-match`]:
    REPORTS_ON_SYSTEM,
  df: { ...REPORTS_ON_SYSTEM, operands: 'name...' },
  'pgrep pidof': {
    ...REPORTS_ON_SYSTEM,
    check(call, options) {
      if ([...options.given.keys()].every((name) => /^-[fnosux]$/.test(name))) call.output = `${NUMBER} ${NUMBER}`;
    },
  },
  pmap: reportsWith('-dpqxX --extended --device', ANY_OPERANDS),
  pidstat: reportsWith('-dhIlrstuvw -CGp=', ANY_OPERANDS),
  ps: {
    ...REPORTS_ON_SYSTEM,
    flags: '* -CGgOopqtUu= --sort= --format= --pid= --ppid= --user=',
    check(call, options) {
      const withEnvironment = options.operands.some((word) => /^[acfhjlmrsuvwxST]*e[acefhjlmrsuvwxST]*$/.test(word));
      if (withEnvironment || has(options, '-E'))
        note(call, 'secrets', "shows processes' variables, which may hold secrets");
    },
  },
  'top htop btop': reportsWith('-1bcHiSt -dlnopsuUwEe=', { operands: 'text...' }),
  lsof: reportsWith('-abhlnNOPRtUVwX -cdgiprsFT=? -u=', { operands: 'name...', only: /^(?!\+m)/ }),
  fuser: reportsWith('-46acmuv -n=', { operands: 'name...' }),
  sar: reportsWith('-AbBdqrRSuvwW -nPse= -f=read', ANY_OPERANDS),
  lspci: reportsWith('-bDkmntvx -ds='),
  lshw: reportsWithWords('-short -businfo -json -xml -html -sanitize -numeric -quiet -class= -C= -c='),
  dmidecode: reportsWith('-q -st= --type= --string='),
  sensors: reportsWith('-Afju', ANY_OPERANDS),
  blkid: reportsWith('-ikp -LUost=', { operands: 'name...' }),
  lastlog: reportsWith('-btu= --user= --time= --before='),
  'nvidia-smi': reportsWithWords('-L -q -x -i= -d= -l --list-gpus --query-gpu= --query-compute-apps= --format='),
  getent: reportsWith('', { operands: 'text...', only: /^(?!g?shadow$|a?hosts)[^\x00-\x03]*$/ }),
  date: {
    flags:
      '-juRn -I=? -dvr= --date= --reference= --utc --universal --iso-8601 --rfc-3339= --rfc-email --rfc-2822 --debug -f=read',
    operands: 'text...',
    check(call, options) {
      const sets = options.operands.some((operand) => !operand.startsWith('+'));
      if (sets && !has(options, '-j')) note(call, 'services', 'sets the clock');
      const [format = ' '] = options.operands;
      if (/^\+(?:%[sYmdHMSNjy])+$/.test(format)) call.output = NUMBER;
      else if (/^\+(?:%-?[sYmdHMSNjyFTabABV])(?:%-?[sYmdHMSNjyFTabABV]|[\w:.-])*$/.test(format)) call.output = WORD;
    },
  },
  hostname: reportsWith('-aAdfiIs --alias --all-fqdns --short --fqdn --long --domain --ip-address --all-ip-addresses', {
    prints: WORD,
  }),
  'domainname dnsdomainname': reportsWith(''),
  stty: reportsWith('-ag --all', { operands: 'text', only: /^(?:size|speed)$/ }),
  man: {
    flags: '-afkKwW -sS= --where --path --all --apropos --whatis',
    operands: 'mention...',
    traits: ['weak'],
    steeredBy: '$MANOPT',
  },
  info: { flags: '-akw --all --where --apropos=', operands: 'mention...', traits: ['weak'] },
  dmesg: reportsWith(
    '-deHkLPrStTuwWx -fl= --reltime --raw --show-delta --notime --time-format= --ctime --human --kernel --follow --decode --color --nopager --level= --facility= --since= --until=',
  ),
  journalctl: reportsWith(
    `-#aefklmNqrx -bn=? -cFgopStuU= -D=name --directory=name --file=read --cursor= --after-cursor= --show-cursor
      --boot --lines --follow --reverse --dmesg --catalog --pager-end --no-pager --quiet --all --utc
      --merge --full --no-full --no-tail --header --fields --field= --output-fields= --case-sensitive
      --user --system --disk-usage --list-boots --no-hostname --verify --unit= --user-unit= --since= --until= --priority=
      --output= --grep= --identifier= --facility=`,
    ANY_OPERANDS,
  ),
  sysctl: reportsWith('-aAbehnN --all --values --names', { operands: 'text...', only: /^[\w./-]+$/ }),
  mount: reportsWith('-lv -t='),
  swapon: does('services', 'changes swap space', reportsWith('-s --show --summary', { unless: '-s --show --summary' })),
  losetup: reportsWith('-al --all --list'),
  crontab: does(
    'services',
    'changes scheduled jobs',
    reportsWith('-l -u=', { unless: '-l', traits: ['system', 'wide'] }),
  ),
  ldconfig: does('services', 'rebuilds the library cache', { flags: '-p --print-cache', unless: '-p --print-cache' }),
  chage: does('services', 'changes an account', reportsWith('-l --list', { unless: '-l --list', operands: 'text' })),
  smartctl: reportsWith('-aAHix --all --info --health --scan', { operands: 'name' }),
  'lvs vgs pvs lvdisplay vgdisplay pvdisplay': reportsWith('-av -o= --units=', ANY_OPERANDS),
  systemctl: does('services', 'changes services', {
    ...reportsWith(SYSTEMCTL),
    bare: true,
    verbs: verbsThatReport(
      `status show cat is-active is-enabled is-failed is-system-running get-default list-units list-unit-files list-timers
        list-sockets list-jobs list-dependencies`,
      { flags: SYSTEMCTL, operands: 'text...' },
    ),
  }),
  service: {
    traits: ['system', 'wide'],
    parse(call, args) {
      const asks =
        args.join(' ') === '--status-all' ||
        (args.length === 2 && args[1] === 'status' && /^\w[\w.@-]*$/.test(args[0] ?? ''));
      if (!asks) note(call, 'services', 'changes services');
    },
  },
  'hostnamectl timedatectl localectl loginctl resolvectl networkctl systemd-analyze': does(
    'services',
    'changes system settings',
    {
      ...reportsWith('--no-pager --static --pretty'),
      bare: true,
      verbs: verbsThatReport(
        `status show list time blame critical-chain timesync-status list-timezones list-locales list-keymaps list-sessions
        list-users show-session show-user session-status user-status`,
        NO_HOST,
      ),
    },
  ),
  pmset: does('services', 'changes power settings', reportsWith('-g', { unless: '-g', ...ANY_OPERANDS })),
  duf: reportsWithWords('-all --all -json --json -inodes --inodes --only= --hide= --sort= --output=', {
    operands: 'name...',
  }),
  xrandr: reportsWith('-q --query --current --verbose --listmonitors --listproviders'),
  launchctl: does('services', 'changes services', { traits: ['system'], verbs: verbsThatReport('list version') }),
  defaults: does('services', 'changes preferences', { verbs: verbsThatReport('read read-type domains find') }),
  'zfs zpool': does('services', 'changes storage pools', {
    traits: ['system'],
    verbs: verbsThatReport('list status get', { flags: '-HprvxP -ots=', ...ANY_OPERANDS }),
  }),
  tmux: does('unknown', 'controls terminal sessions', {
    about: '-V',
    traits: ['system', 'wide'],
    verbs: { 'ls list-sessions list-windows list-panes': { flags: '-a' } },
  }),
  screen: does('unknown', 'controls terminal sessions', { about: '-ls -list -v', traits: ['system', 'wide'] }),

  kill: { traits: ['system', 'wide'], parse: kill },
  'pkill killall': {
    flags: '* -gGPstuU= --signal= --user=',
    wholeWords: true,
    about: '-l',
    operands: 'text...',
    traits: ['system', 'wide'],
    check: killByName,
  },
  killall5: { parse: (call) => raise(call, 4, 'stops every process') },
  renice: does('signals', 'changes the priority of processes'),
  'shutdown reboot halt poweroff init telinit': does('services', 'shuts down or restarts the machine', {
    traits: ['wide'],
  }),
  'useradd userdel usermod adduser deluser groupadd groupdel groupmod passwd chpasswd chsh gpasswd visudo': does(
    'services',
    'changes accounts',
    { traits: ['wide'] },
  ),
  'umount swapoff modprobe rmmod insmod hwclock at fsck e2fsck tune2fs chroot': does(
    'services',
    'changes the running system',
    { traits: ['wide'] },
  ),
  'mkfs mke2fs mkswap mkdosfs mkntfs mkexfatfs mkudffs mkreiserfs newfs blkdiscard pvcreate': FORMATS,
  wipefs: partitions(/^(?:-\w*[ao]\w*|--all|--offset)$/, '-n --no-act'),
  'fdisk sfdisk gdisk parted': partitions(/^(?:--delete|mklabel|mktable|rm)$/, '-l --list'),
  sgdisk: partitions(/^(?:-[Zzo]|--zap(?:-all)?|--clear)$/, '-p --print'),
  'cryptsetup badblocks hdparm nvme': partitions(
    /^(?:luksFormat|luksErase|erase|format|sanitize|-[sv]*w[sv]*|--security-erase.*)$/,
  ),
  diskutil: {
    ...partitions(/^(?:erase|zero|random|secureErase|partition|reformat)/i),
    verbs: verbsThatReport('list info'),
  },
};

import { note } from '../call.ts';
import { has } from '../options.ts';
import { NUMBER, WORD } from '../values.ts';
import { does, REPORTS, REPORTS_ON_SYSTEM, type Row, type RowTable, reportsWith, reportsWithWords } from './row.ts';

const ANY_OPERANDS: Row = { operands: 'text...' };

const SYSTEMCTL = `-alqr -tpPno= --all --full --quiet --user --system --failed --no-pager --no-legend --plain --value --reverse
  --recursive --before --after --show-types --no-ask-password --timestamp= --type= --state= --property= --lines= --output=`;
const NO_HOST: Row = { flags: '-a -p= --all --no-pager --no-legend --value --property=', operands: 'text...' };

export const SYSTEM: RowTable = {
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
    getenforce sestatus aa-status systemd-detect-virt systemd-cgls getcap quota atq fc-list fc-match`]: {
    ...REPORTS_ON_SYSTEM,
    operands: 'mention...',
  },
  df: { ...REPORTS_ON_SYSTEM, operands: 'name...' },
  sar: reportsWith('-AbBdqrRSuvwW -nPse= -f=read', ANY_OPERANDS),
  lspci: reportsWith('-bDkmntvx -ds='),
  lshw: reportsWithWords('-short -businfo -json -xml -html -sanitize -numeric -quiet -class= -C= -c='),
  dmidecode: reportsWith('-q -st= --type= --string='),
  sensors: reportsWith('-Afju', ANY_OPERANDS),
  blkid: reportsWith('-ikp -LUost=', { operands: 'name...' }),
  lastlog: reportsWith('-btu= --user= --time= --before='),
  'nvidia-smi': reportsWithWords('-L -q -x -i= -d= -l --list-gpus --query-gpu= --query-compute-apps= --format='),
  getent: reportsWith('', { operands: 'text...', only: /^(?!g?shadow$|a?hosts)[^\x00-\x03\x0e-\x10]*$/ }),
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
    verbs: {
      [`status show cat is-active is-enabled is-failed is-system-running get-default list-units list-unit-files list-timers
        list-sockets list-jobs list-dependencies`]: { flags: SYSTEMCTL, operands: 'text...' },
    },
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
      verbs: {
        [`status show list time blame critical-chain timesync-status list-timezones list-locales list-keymaps list-sessions
        list-users show-session show-user session-status user-status`]: NO_HOST,
      },
    },
  ),
  pmset: does('services', 'changes power settings', reportsWith('-g', { unless: '-g', ...ANY_OPERANDS })),
  duf: reportsWithWords('-all --all -json --json -inodes --inodes --only= --hide= --sort= --output=', {
    operands: 'name...',
  }),
  xrandr: reportsWith('-q --query --current --verbose --listmonitors --listproviders'),
  launchctl: does('services', 'changes services', { traits: ['system'], verbs: { 'list version': REPORTS } }),
  defaults: does('services', 'changes preferences', { verbs: { 'read read-type domains find': REPORTS } }),
  'zfs zpool': does('services', 'changes storage pools', {
    traits: ['system'],
    verbs: { 'list status get': { flags: '-HprvxP -ots=', ...ANY_OPERANDS } },
  }),
  tmux: does('unknown', 'controls terminal sessions', {
    about: '-V',
    traits: ['system', 'wide'],
    verbs: { 'ls list-sessions list-windows list-panes': { flags: '-a' } },
  }),
  screen: does('unknown', 'controls terminal sessions', { about: '-ls -list -v', traits: ['system', 'wide'] }),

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
};

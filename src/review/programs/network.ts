import { type Call, deletes, note, somewhereIn } from '../call.ts';
import { has, type Options } from '../options.ts';
import { EVERYTHING, isKnown } from '../values.ts';
import { does, REPORTS_ON_SYSTEM, type Row, type RowTable, reportsWith, reportsWithWords } from './row.ts';

const USES_NETWORK: Row = does('network', 'uses the network', { traits: ['wide'] });
const changesNetwork = (more: Row): Row => does('services', 'changes network settings', more);

const IP_OBJECT: Row = changesNetwork({ bare: true, verbs: { 'show sh list ls lst get': { operands: 'text...' } } });

function rsync(call: Call, options: Options): void {
  const isRemote = (operand: string): boolean => /^[^/]*:/.test(operand);
  const mayBeRemote = (operand: string): boolean => isRemote(operand) || !isKnown(operand.split('/')[0] ?? '');
  if (options.operands.some(mayBeRemote) || has(options, '-e --rsh --daemon'))
    note(call, 'network', 'uses the network');
  const sources = options.operands.slice(0, -1);
  const target = options.operands.at(-1) ?? '';
  if (sources.length === 0 || has(options, '-n --dry-run')) return;
  if (has(options, '--remove-source-files'))
    for (const source of sources) if (!isRemote(source)) somewhereIn(call, 'deletes', source);
  if (isRemote(target)) return;
  somewhereIn(call, 'writes', target);
  if (![...options.given.keys()].some((name) => /^--del(?:$|ete)/.test(name))) return;
  somewhereIn(call, 'deletes', target);
  // Without the slash, only a folder of the source's name inside the target is mirrored.
  const whole = sources.some((source) => /\/\.?$|^\.$/.test(source)) && !has(options, '--include');
  if (whole) deletes(call, `${target}/${EVERYTHING}`, true);
}

/** What reaches another machine is L3, even if it only asks. What reports on this one is not. */
export const NETWORK: RowTable = {
  'curl wget ssh': { ...USES_NETWORK, about: '-V' },
  [`scp sftp ftp lftp telnet nc ncat netcat socat http https xh aria2c mosh nmap ssh-copy-id ssh-keyscan mail sendmail rclone
    yt-dlp lynx w3m ab wrk iperf3`]: USES_NETWORK,
  'ping ping6 traceroute tracepath mtr dig nslookup host whois finger': does('network', 'uses the network'),
  'aws gcloud az gsutil doctl heroku vercel flyctl ansible ansible-playbook': { ...USES_NETWORK, verbs: {} },
  'psql mysql mariadb mongosh mongo redis-cli pg_dump mysqldump pg_restore': does('network', 'talks to a database', {
    about: '-V',
    traits: ['wide'],
  }),
  rsync: does('writes', 'copies files', {
    flags: `* -efBT= --exclude= --include= --filter= --rsh= --exclude-from= --include-from= --files-from= --bwlimit= --chmod=
      --chown= --link-dest= --backup-dir= --max-size= --min-size= --timeout= --port= --log-file=write`,
    traits: ['wide'],
    check: rsync,
  }),
  tcpdump: does('network', 'captures network traffic', {
    flags: '-AenqtvxX -c= -r=read',
    unless: '-r',
    operands: 'text...',
  }),
  netstat: REPORTS_ON_SYSTEM,
  ss: reportsWith(
    '-046aeHilmnOoprstuwx -Af= --all --listening --numeric --processes --tcp --udp --unix --summary --ipv4 --ipv6 --options --memory --raw --resolve --oneline --family= --extended --info --no-header',
    { operands: 'text...' },
  ),
  ip: changesNetwork({
    ...reportsWithWords(
      '-4 -6 -s -d -o -j -p -c=? -h -br -brief -json -pretty -stats -details -oneline -color=? --color --brief --json --pretty --details --stats --oneline',
    ),
    verbs: {
      'a ad addr address l link r ro route n neigh neighbor neighbour rule maddr maddress netns tunnel': IP_OBJECT,
    },
  }),
  'ifconfig iwconfig': reportsWith('-alsv', { operands: 'text' }),
  route: reportsWith('-46env'),
  arp: reportsWith('-aenv -i=', { operands: 'text' }),
  ethtool: reportsWith('-agikS', { operands: 'text' }),
  'iptables ip6tables': changesNetwork(
    reportsWith('-LSnvx -t= --list --list-rules --numeric --verbose --line-numbers --table=', {
      unless: '-L -S --list --list-rules',
      operands: 'text',
    }),
  ),
  'ufw nft': changesNetwork({ traits: ['system'], verbs: { 'status list': { operands: 'text...', only: /^\w+$/ } } }),
  'firewall-cmd': reportsWith(
    '--state --list-all --list-ports --list-services --get-zones --get-active-zones --get-default-zone --zone=',
  ),
  nmcli: changesNetwork({
    ...reportsWith('-pt -f='),
    bare: true,
    verbs: {
      'g general d dev device c con connection': changesNetwork({
        bare: true,
        verbs: { 'show status': { flags: '--active', operands: 'text' } },
      }),
    },
  }),
  openssl: does('unknown', 'works with keys or certificates', {
    verbs: {
      version: { flags: '-a' },
      x509: {
        flags:
          '-text -noout -dates -enddate -startdate -subject -issuer -serial -fingerprint -sha256 -in=read -inform= -ext= -checkend= -pubkey -modulus -sha1 -hash -purpose -email -nameopt=',
        wholeWords: true,
      },
      'dgst md5 sha1 sha256 sha512 base64': {
        flags: '-md5 -sha1 -sha256 -sha512 -hex -r -d -A -in=read',
        wholeWords: true,
        operands: 'read...',
      },
      'req crl': does('unknown', 'works with keys or certificates', {
        flags: '-text -noout -verify -subject -in=read -inform=',
        wholeWords: true,
        unless: '-in',
      }),
      'list ciphers': {
        flags: '-v -digest-algorithms -digest-commands -cipher-algorithms -cipher-commands -commands',
        wholeWords: true,
      },
      rand: { flags: '-hex -base64', wholeWords: true, operands: 'text' },
      s_client: USES_NETWORK,
    },
  }),
  'ssh-keygen': does('secrets', 'works with keys or passwords', {
    flags: '-lv -E= -f=read',
    unless: '-l',
    traits: ['wide'],
  }),
  'ssh-add gpg gpg2 pass op vault security': does('secrets', 'works with keys or passwords', {
    traits: ['wide'],
  }),
};

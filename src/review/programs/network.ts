import { deletes, note } from '../call.ts';
import { has, valuesOf } from '../options.ts';
import { EVERYTHING } from '../values.ts';
import { does, REPORTS_ON_SYSTEM, type Row, type Table } from './row.ts';
import { reportsWith, reportsWithWords } from './system.ts';

const USES_NETWORK: Row = does('network', 'uses the network', { traits: ['wide'] });
const changesNetwork = (more: Row): Row => does('services', 'changes network settings', more);

const IP_OBJECT: Row = changesNetwork({ bare: true, verbs: { 'show sh list ls lst get': { operands: 'text...' } } });

/** What reaches another machine is L3, even if it only asks. What reports on this one is not. */
export const NETWORK: Table = {
  'curl wget ssh': { ...USES_NETWORK, about: '-V' },
  [`scp sftp ftp lftp telnet nc ncat netcat socat http https xh aria2c mosh nmap ssh-copy-id ssh-keyscan mail sendmail rclone
    yt-dlp lynx w3m ab wrk iperf3`]: USES_NETWORK,
  'ping ping6 traceroute tracepath mtr dig nslookup host whois finger': does('network', 'uses the network'),
  'aws gcloud az gsutil doctl heroku vercel flyctl ansible ansible-playbook': { ...USES_NETWORK, verbs: {} },
  'psql mysql mariadb mongosh mongo redis-cli pg_dump mysqldump pg_restore': does('network', 'talks to a database', {
    about: '-V',
    traits: ['wide'],
  }),
  rsync: does('unknown', 'copies files', {
    flags: '* -ef= --exclude= --include= --filter= --rsh=',
    traits: ['wide'],
    check(call, options) {
      if (options.operands.some((operand) => /^[^/]*:/.test(operand))) note(call, 'network', 'uses the network');
      const mirrors = [...options.given.keys()].some((name) => name.startsWith('--del'));
      const [source = '', ...rest] = options.operands;
      const target = rest.at(-1);
      // Without the slash, only a folder of the source's name inside the target is mirrored.
      const whole = /\/\.?$|^\.$/.test(source) && valuesOf(options, '--include').length === 0;
      if (mirrors && whole && target && !target.includes(':') && !has(options, '-n --dry-run'))
        deletes(call, `${target}/${EVERYTHING}`, true);
    },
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
      '-4 -6 -s -d -o -j -p -c -h -br -brief -json -pretty -stats -details -oneline -color --color --brief',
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
          '-text -noout -dates -enddate -startdate -subject -issuer -serial -fingerprint -sha256 -in=read -inform= -ext= -checkend=',
        wholeWords: true,
      },
      'dgst md5 sha1 sha256 sha512 base64': {
        flags: '-md5 -sha1 -sha256 -sha512 -hex -r -d -A -in=read',
        wholeWords: true,
        operands: 'read...',
      },
      rand: { flags: '-hex -base64', wholeWords: true, operands: 'text' },
      s_client: USES_NETWORK,
    },
  }),
  'ssh-keygen ssh-add gpg gpg2 pass op vault security': does('secrets', 'works with keys or passwords', {
    traits: ['wide'],
  }),
};

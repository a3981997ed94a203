import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { BlockList, isIP } from 'node:net';
import { urlToHttpOptions } from 'node:url';

export type DnsLookup = (name: string) => Promise<LookupAddress[]>;

export const systemLookup: DnsLookup = (name) => lookup(name, { all: true });

// 198.18.0.0/15 is not here: desktop proxies hand out its addresses in place of public ones.
const PRIVATE_V4 = [
  ...['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16', '172.16.0.0/12'],
  ...['192.0.0.0/24', '192.168.0.0/16', '224.0.0.0/3'],
];
const PRIVATE_V6 = [
  '::/96',
  '::ffff:0:0:0/96',
  '64:ff9b:1::/48',
  '2001::/32',
  '2002::/16',
  'fc00::/7',
  'fe80::/9',
  'ff00::/8',
];
const LOCAL_NAME = /^[^.]+\.?$|\.(localhost|local|internal|lan|home\.arpa)\.?$/;

const ranges = new BlockList();
for (const range of [...PRIVATE_V4, ...PRIVATE_V6]) {
  const [start = '', bits] = range.split('/');
  const isV4 = isIP(start) === 4;
  ranges.addSubnet(start, Number(bits), isV4 ? 'ipv4' : 'ipv6');
  // A NAT64 gateway passes these on to the IPv4 address in their last bits.
  if (isV4) ranges.addSubnet(`64:ff9b::${start}`, 96 + Number(bits), 'ipv6');
}

/** Whether an IP address is this machine's or a local network's. An invalid address counts as private. */
export function isPrivateAddress(address: string): boolean {
  const bare = address.replace(/%.*/, '');
  return !isIP(bare) || ranges.check(bare, isIP(bare) === 4 ? 'ipv4' : 'ipv6');
}

/** The host's name, without the brackets of an IPv6 address. */
export const bareHost = (url: URL): string => urlToHttpOptions(url).hostname ?? '';

/** Whether the URL's text alone shows that it is private, with no name lookup. */
export function looksPrivate(url: URL): boolean {
  const host = bareHost(url);
  return isIP(host) ? isPrivateAddress(host) : LOCAL_NAME.test(host);
}

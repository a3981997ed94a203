// Which hosts, and which servers of the user's, contained commands may reach. A first contact asks.
import { isIP } from 'node:net';
import { getProxyForUrl } from 'proxy-from-env';
import type { Route } from '../shell/network/proxy.ts';
import { isPrivateAddress, systemLookup } from '../system/addresses.ts';
import { memoized } from '../system/memoized.ts';
import { allowForConversation, willAsk } from './decide.ts';
import type { AccessProposal, Gate } from './types.ts';

/** Services that one download needs several hosts of. One question covers them all. */
const SERVICES = [
  ['pypi.org', 'files.pythonhosted.org'],
  ['registry.npmjs.org', 'registry.yarnpkg.com'],
  ['github.com', 'codeload.github.com', 'objects.githubusercontent.com', 'release-assets.githubusercontent.com'],
  ['crates.io', 'index.crates.io', 'static.crates.io'],
  ['proxy.golang.org', 'sum.golang.org'],
  ['rubygems.org', 'index.rubygems.org'],
];
const LOOPBACK = /^(localhost|.*\.localhost|127\.[\d.]+|0\.0\.0\.0|::1?|::ffff:7f\w\w:\w+)$/;
/** A cloud machine's credentials are served at such an address, so only the settings can allow one. */
const LINK_LOCAL = /^(169\.254\.|fe[89ab]|fd00:ec2:|::ffff:a9fe:)/i;

type Kind = 'hosts' | 'ports';

/** The answers that hold while one command runs. */
export interface Contacts {
  command: string;
  answers: Map<string, Promise<boolean>>;
  /** What was refused, for the model to be told. */
  refused: Set<string>;
  /** The time that questions have taken, which does not count against the command. */
  waitedMs: number;
  /** When the open question was put. */
  askedAt?: number;
  /** Absent for a background job, which no question interrupts the user for. */
  signal?: AbortSignal;
  /** The latest question. They are put one at a time. */
  asking: Promise<unknown>;
  /** Writes to the settings that wait for the command's end, so that they are not taken for its work. */
  saves: (() => Promise<void>)[];
}

export function newContacts(command = '', signal?: AbortSignal): Contacts {
  return { command, answers: new Map(), refused: new Set(), waitedMs: 0, signal, asking: Promise.resolve(), saves: [] };
}

const matchesHost = (pattern: string, host: string): boolean =>
  pattern === host || (pattern.startsWith('*') && !isIP(host) && host.endsWith(pattern.slice(1)));

export function isAllowed({ sandbox }: Gate, kind: Kind, name: string): boolean {
  if (kind === 'ports') return sandbox.ports.includes(Number(name));
  return sandbox.hosts.some((pattern) => matchesHost(pattern.toLowerCase(), name));
}

/** Asks, and keeps a lasting yes. If `saves` is given, writing it to the settings is left to the caller. */
export async function askAccess(
  gate: Gate,
  proposal: AccessProposal,
  signal: AbortSignal,
  saves?: Contacts['saves'],
): Promise<boolean> {
  if (!willAsk(gate, true)) return false;
  gate.approver.show(proposal, true);
  const answer = await gate.approver.ask?.(proposal, signal);
  const { list, names } = proposal;
  // What code has read once it may have kept, so there is no "this once" for a secret.
  if (answer?.choice === 'yes' && list !== 'secrets') return true;
  if (answer?.choice !== 'yes' && answer?.choice !== 'always') return false;
  const values = list === 'ports' ? names.map(Number) : names;
  const allowed: (string | number)[] = gate.sandbox[list];
  if (answer.choice === 'yes' || answer.scope === 'conversation') {
    allowForConversation(gate, allowed, values);
    return true;
  }
  allowed.push(...values);
  const save = gate.saveSetting.bind(undefined, ['sandbox', list], values, answer.scope);
  await (saves ? saves.push(save) : save());
  return true;
}

async function askInTurn(gate: Gate, contacts: Contacts, proposal: AccessProposal): Promise<boolean> {
  const { signal } = contacts;
  if (!signal) return false;
  const question = contacts.asking.then(async () => {
    signal.throwIfAborted();
    const askedAt = Date.now();
    contacts.askedAt = askedAt;
    return askAccess(gate, proposal, signal, contacts.saves).finally(() => {
      contacts.waitedMs += Date.now() - askedAt;
      contacts.askedAt = undefined;
    });
  });
  contacts.asking = question.catch(() => {});
  return question.catch(() => false);
}

async function mayContact(gate: Gate, contacts: Contacts, list: Kind, name: string, reason: string): Promise<boolean> {
  if (isAllowed(gate, list, name)) return true;
  const names = SERVICES.find((hosts) => hosts.includes(name)) ?? [name];
  const ask = (): Promise<boolean> =>
    askInTurn(gate, contacts, { kind: 'access', list, names, reason, command: contacts.command });
  const agreed = !(isIP(name) && LINK_LOCAL.test(name)) && (await memoized(contacts.answers, String(names), ask));
  if (!agreed) contacts.refused.add(list === 'ports' ? `localhost:${name}` : name);
  return agreed;
}

export const mayReachPort = (gate: Gate, contacts: Contacts, port: number): Promise<boolean> =>
  mayContact(gate, contacts, 'ports', String(port), 'connects to a server of yours');

/** A name is looked up only once it is allowed, since a look-up carries data too. It is looked up once. */
export async function routeTo(
  gate: Gate,
  contacts: Contacts,
  host: string,
  port: number,
  ownAddresses: (port: number) => string[],
): Promise<Route> {
  const refused = (name: string): Route => ({ kind: 'refused', reason: `Tiller's sandbox does not allow ${name}.` });
  async function toLoopback(addresses: string[]): Promise<Route> {
    const own = ownAddresses(port).filter((address) => addresses.includes(address));
    if (own.length) return { kind: 'direct', addresses: own };
    return (await mayReachPort(gate, contacts, port)) ? { kind: 'direct', addresses } : refused(`localhost:${port}`);
  }
  if (LOOPBACK.test(host)) return toLoopback(isIP(host) ? [host] : ['127.0.0.1', '::1']);
  if (!(await mayContact(gate, contacts, 'hosts', host, 'connects to the network'))) return refused(host);

  const authority = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const proxy = gate.sandbox.proxy ?? getProxyForUrl(`${port === 80 ? 'http' : 'https'}://${authority}`);
  // Behind some proxies, only the proxy can look up a name.
  const found = await systemLookup(host).catch((error) => (proxy ? [] : Promise.reject(error)));
  const addresses = found.map(({ address }) => address);
  if (addresses.some((address) => LOOPBACK.test(address)))
    return toLoopback(addresses.filter((each) => LOOPBACK.test(each)));
  for (const address of addresses.filter(isPrivateAddress)) {
    const reason = `connects to ${host}, which is on a private network`;
    if (!(await mayContact(gate, contacts, 'hosts', address, reason))) return refused(`${host} (${address})`);
  }
  return proxy ? { kind: 'proxy', proxy: new URL(proxy) } : { kind: 'direct', addresses };
}

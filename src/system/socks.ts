// SOCKS proxies. Import this late: its libraries are large.
import type { Agent } from 'node:http';
import type { Socket } from 'node:net';
import { SocksClient } from 'socks';
import { SocksProxyAgent } from 'socks-proxy-agent';

/** A SOCKS5 proxy looks names up itself, as an HTTP proxy does: where one is needed, the local DNS often can't. */
export function socksAgent(proxy: string, keepAlive = false): Agent & Pick<SocksProxyAgent, 'proxy'> {
  return new SocksProxyAgent(proxy.replace(/^socks5:/i, 'socks5h:'), { keepAlive });
}

export async function connectThroughSocks({ href }: URL, host: string, port: number): Promise<Socket> {
  const { proxy } = socksAgent(href);
  return (await SocksClient.createConnection({ proxy, command: 'connect', destination: { host, port } })).socket;
}

import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';

const agents = new Map<string, Agent>();

/** A tunnel is kept between requests. A plain connection is not: many proxies close it without saying so. */
async function proxyAgent(proxy: string, secure: boolean): Promise<Agent> {
  const socks = /^socks/i.test(proxy) && (await import('../system/socks.ts'));
  const key = `${secure} ${proxy}`;
  const agent =
    agents.get(key) ??
    (socks
      ? socks.socksAgent(proxy, secure)
      : new (secure ? HttpsProxyAgent : HttpProxyAgent)(proxy, { keepAlive: secure }));
  agents.set(key, agent);
  return agent;
}

export async function throughProxy(proxy: string, url: URL): Promise<RequestOptions> {
  return {
    agent: await proxyAgent(proxy, url.protocol === 'https:'),
    // For a server named by its IP address, the agent would check the certificate against another name.
    checkServerIdentity: (_, certificate) =>
      process.getBuiltinModule('node:tls').checkServerIdentity(urlToHttpOptions(url).hostname ?? '', certificate),
  };
}

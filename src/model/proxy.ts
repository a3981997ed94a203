import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';

const agents = new Map<string, Agent>();

/** A tunnel is kept between requests. A plain connection is not: many proxies close it without saying so. */
function proxyAgent(proxy: string, secure: boolean): Agent {
  const key = `${secure} ${proxy}`;
  const agent = agents.get(key) ?? new (secure ? HttpsProxyAgent : HttpProxyAgent)(proxy, { keepAlive: secure });
  agents.set(key, agent);
  return agent;
}

export function throughProxy(proxy: string, url: URL): RequestOptions {
  return {
    agent: proxyAgent(proxy, url.protocol === 'https:'),
    // For a server named by its IP address, the agent would check the certificate against another name.
    checkServerIdentity: (_, certificate) =>
      process.getBuiltinModule('node:tls').checkServerIdentity(urlToHttpOptions(url).hostname ?? '', certificate),
  };
}

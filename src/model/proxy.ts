import type { Agent } from 'node:http';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';

const agents = new Map<string, Agent>();

/** One agent a proxy, so that its connections are kept between requests. */
export function proxyAgent(proxy: string, secure: boolean): Agent {
  const key = `${secure} ${proxy}`;
  const agent = agents.get(key) ?? new (secure ? HttpsProxyAgent : HttpProxyAgent)(proxy, { keepAlive: true });
  agents.set(key, agent);
  return agent;
}

import type { IncomingMessage } from 'node:http';
import { ReadableStream } from 'node:stream/web';
import {
  type FetchLike,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { expandAddress, expandMap } from '../configured/options.ts';
import type { ToolSetup } from '../configured/source.ts';
import { open } from '../web/connection.ts';
import { outputMeter } from './meter.ts';
import type { ServerOptions } from './options.ts';

const NO_BODY = [204, 205, 304];

/** Goes through Tiller's own connection, since Node's `fetch` knows no proxy. `onEnd` is told why the link is lost. */
export function httpTransport(setup: ToolSetup, options: ServerOptions, onEnd: (cause: string) => void): Transport {
  const home = expandAddress(setup, options.url ?? '');
  const usesSse = options.type === 'sse';
  /** Over SSE all answers share one response, so its meter is reset at each request. */
  let sharedMeter = outputMeter();

  function end(cause: string): void {
    onEnd(cause);
    void transport.close();
  }

  async function* metered(response: IncomingMessage, isAwaited: boolean): AsyncGenerator<Buffer> {
    const meter = outputMeter();
    try {
      for await (const chunk of response) {
        const excess = usesSse ? sharedMeter(chunk) : meter(chunk);
        if (excess) return end(excess);
        yield chunk;
      }
    } catch (error) {
      // The SDK would leave the call to wait for its timeout.
      if (isAwaited) end('the connection broke');
      throw error;
    }
  }

  const fetch: FetchLike = async (address, init = {}) => {
    const url = new URL(address);
    if (url.origin !== home.origin) throw new Error(`it leads to ${url.origin}, where nothing was sent`);
    const { method = 'GET', body } = init;
    const request = { url, method, headers: Object.fromEntries(new Headers(init.headers)), body: body?.toString() };
    const signal = init.signal ?? new AbortController().signal;
    const response = await open(request, { proxy: setup.proxy, private: true }, signal);
    const { statusCode: status = 0 } = response;
    const headers = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
    const stream = ReadableStream.from(metered(response, method === 'POST' || usesSse));
    return new Response(NO_BODY.includes(status) ? null : (stream as BodyInit), { status, headers });
  };

  const given = { fetch, requestInit: { headers: expandMap(setup, options.headers) } };
  const transport: Transport = usesSse
    ? new SSEClientTransport(home, given)
    : new StreamableHTTPClientTransport(home, given);
  const send = transport.send.bind(transport);
  transport.send = (message, ...rest) => {
    if ('method' in message && 'id' in message) sharedMeter = outputMeter();
    return send(message, ...rest);
  };
  return transport;
}

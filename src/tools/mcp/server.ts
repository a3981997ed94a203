import {
  type CallToolResult,
  Client,
  type Tool as ListedTool,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from '@modelcontextprotocol/client';
import { version } from '../../../package.json';
import { errorMessage } from '../../system/errors.ts';
import { unlessAborted } from '../abort.ts';
import type { ToolSetup } from '../configured/source.ts';
import { httpTransport } from './http.ts';
import type { ServerOptions } from './options.ts';
import { stdioTransport } from './stdio.ts';

const MAX_PAGES = 100;

/** A server that is started when it is first needed, and again if it has ended. */
export interface Server {
  list(): Promise<ListedTool[]>;
  /** Why its latest connection ended, if it has. */
  ended(): string | undefined;
  call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult>;
}

interface Connection {
  client: Client;
  ready: Promise<void>;
  /** Why it can't be used any more. */
  ended?: string;
  refusedHandshake?: boolean;
}

const isTimeout = (error: unknown): boolean => error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

export function openServer(setup: ToolSetup, options: ServerOptions, onListChanged: () => void): Server {
  const timeout = options.timeout * 1000;
  // A first start may have to download the server, however quick its calls are.
  const startLimit = Math.max(timeout, options.wait * 1000);
  let current: Connection | undefined;
  setup.onClose(async () => current?.client.close());

  let negotiation: 'legacy' | 'auto' = 'legacy';

  function connect(): Connection {
    const client = new Client(
      { name: 'tiller', version },
      {
        listMaxPages: MAX_PAGES,
        logger: {},
        versionNegotiation: { mode: negotiation },
        // A model reads the result, so one that strays from its schema is still of use.
        jsonSchemaValidator: {
          getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
        },
      },
    );
    client.setNotificationHandler('notifications/tools/list_changed', onListChanged);
    const transport = (options.url ? httpTransport : stdioTransport)(setup, options, (cause) => {
      link.ended ??= cause;
    });
    const started = unlessAborted(
      client.connect(transport, { timeout: startLimit }),
      AbortSignal.timeout(startLimit + 1000),
    );
    const link: Connection = { client, ready: started };
    link.ready = started.catch((error) => {
      link.refusedHandshake = error instanceof ProtocolError || (error instanceof SdkHttpError && error.status === 400);
      throw explain(link, error, startLimit, true);
    });
    return link;
  }

  function explain(link: Connection, error: unknown, limit: number, isLost: boolean): Error {
    const own = isTimeout(error)
      ? `it did not answer in ${limit / 1000} s`
      : error instanceof SdkHttpError
        ? `it answered with HTTP status ${error.status}`
        : errorMessage(error);
    const cause = link.ended ?? own;
    if (isLost) {
      link.ended ??= cause;
      void link.client.close();
    }
    return new Error(cause);
  }

  /** The older handshake comes first, because some servers exit at a request that they don't know. */
  async function connected(): Promise<Connection> {
    if (!current || current.ended) current = connect();
    const [link, tried] = [current, negotiation];
    try {
      await link.ready;
      return link;
    } catch (error) {
      if (!link.refusedHandshake || tried === 'auto') throw error;
      negotiation = 'auto';
      return connected();
    }
  }

  async function use<T>(limit: number, work: (client: Client) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const opening = connected();
    const link = await (signal ? unlessAborted(opening, signal) : opening);
    return work(link.client).catch((error) => {
      signal?.throwIfAborted();
      // Any other failure, such as an expired session, is mended by a new connection. The call is never repeated.
      throw explain(link, error, limit, !(error instanceof ProtocolError || isTimeout(error)));
    });
  }

  return {
    ended: () => current?.ended,
    list: async () =>
      (await use(startLimit, (client) => client.listTools(undefined, { timeout: startLimit, cacheMode: 'bypass' })))
        .tools,
    call: (name, args, signal) =>
      use(timeout, (client) => client.callTool({ name, arguments: args }, { timeout, signal }), signal),
  };
}

import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** An HTTP server on loopback for one test. It records each request, with its JSON body parsed. */
export async function serve(handle) {
  const requests = [];
  const server = createServer({ noDelay: true }, async (incoming, response) => {
    const raw = await text(incoming).catch(() => '');
    const body = raw.startsWith('{') ? JSON.parse(raw) : undefined;
    const request = {
      method: incoming.method,
      path: incoming.url,
      headers: incoming.headers,
      raw,
      body,
      port: incoming.socket.remotePort,
    };
    requests.push(request);
    response.on('close', () => (request.closed = true));
    await handle(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** Writes each piece as a packet of its own. */
export async function trickle(response, pieces) {
  for (const piece of pieces) {
    await new Promise((resolve) => response.write(piece, resolve));
    await new Promise((resolve) => setTimeout(resolve, 1));
  }
}

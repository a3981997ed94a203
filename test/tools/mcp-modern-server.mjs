// An MCP server that speaks only the protocol of 2026-07-28.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

function makeServer() {
  const server = new McpServer({ name: 'modern', version: '1.0.0' });
  server.registerTool('greet', { description: 'Greets.' }, () => ({ content: [{ type: 'text', text: 'Hello.' }] }));
  return server;
}

serveStdio(makeServer, { legacy: 'reject' });

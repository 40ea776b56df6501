import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { VERSION } from '../core/installation.ts';

/** Serves no tools and no instructions until stdin ends. A harness would report a server that exits as failed. */
export function serveEmptyMcpServer(): void {
  serveStdio(() => new McpServer({ name: 'heed', version: VERSION }, { capabilities: { tools: {} } }));
}

// A server in its own process. A message sets its `status` or opens a `port`, and is answered with its request count.
import { once } from 'node:events';
import { createServer } from 'node:http';

const settings = { status: 200, dropsConnections: false };
let requestCount = 0;

function handleRequest(_request, response) {
  requestCount++;
  response.writeHead(settings.status).end();
}

async function applyMessage({ port, ...changes }) {
  Object.assign(settings, changes);
  if (port) {
    const server = createServer(handleRequest);
    server.on('connection', (socket) => settings.dropsConnections && socket.destroy());
    await once(server.listen(port, '127.0.0.1'), 'listening');
  }
  process.send({ requestCount });
}

process.on('message', (message) => void applyMessage(message));
process.send('ready');

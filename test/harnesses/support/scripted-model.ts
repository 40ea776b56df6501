import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { listenOnLoopback } from '../../support/listen.ts';
import { PROTOCOLS_BY_PATH } from './model-protocols.ts';

export const DUMMY_KEY = 'dummy-key-for-the-scripted-model';

const SCRIPT_ID_PATTERN = /\bscript-\d+-id\b/g;

/**
 * Starts a model API on loopback. A prompt that contains a script's id is answered with that script's steps, one for
 * each request, and every other request ends the turn. A step is `{shell}`, `{mcp, input}`, `{tool, input}`,
 * `{status}` for an API error, or an async function that returns a step.
 */
export async function startScriptedModel() {
  const scripts = new Map();
  /** The last request of each session. A request repeats the whole history. */
  const lastRequests = new Map();

  async function takeNextStep(inputs, sessionId) {
    const scriptIds = inputs.flatMap(({ kind, text }) => (kind === 'message' && text.match(SCRIPT_ID_PATTERN)) || []);
    const script = scripts.get(scriptIds.at(-1));
    if (!script) return undefined;
    script.sessionId = sessionId;
    const step = script.steps.shift();
    if (step === undefined) script.isFinished = true;
    return typeof step === 'function' ? step() : step;
  }

  async function handleRequest(request, response) {
    const protocol = PROTOCOLS_BY_PATH[new URL(request.url, 'http://localhost').pathname];
    if (!protocol || request.method !== 'POST') return response.writeHead(404).end();
    const body = await json(request);
    let step;
    // A request without tools is a side task, such as generating a title.
    if (body.tools?.length > 0) {
      const sessionId = protocol.getSessionId({ headers: request.headers, body });
      const inputs = protocol.listInputs(body);
      lastRequests.set(sessionId, { inputs, body, headers: request.headers });
      step = await takeNextStep(inputs, sessionId);
    }
    if (step?.status) {
      const error = { type: 'invalid_request_error', message: 'A scripted API error.' };
      return response.writeHead(step.status).end(JSON.stringify({ type: 'error', error }));
    }
    if (step?.shell) step = protocol.createShellCall(step.shell);
    if (step?.mcp) step = protocol.createMcpCall(step.mcp, step.input, body);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    return response.end(protocol.formatResponse(step ?? { text: 'The turn is over.' }, body));
  }

  const port = await listenOnLoopback(createServer((request, response) => void handleRequest(request, response)));
  return {
    url: `http://127.0.0.1:${port}`,
    lastRequests,

    addScript(steps) {
      const script = { id: `script-${scripts.size + 1}-id`, steps: [...steps], isFinished: false };
      scripts.set(script.id, script);
      return script;
    },

    /** Everything that the model has been given in a session, oldest first. */
    listInputs: (sessionId) => lastRequests.get(sessionId)?.inputs ?? [],
  };
}

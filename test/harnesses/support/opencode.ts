import { join } from 'node:path';
import { writeTestFile } from '../../support/files.ts';
import { findFreePort } from '../../support/servers.ts';
import { DUMMY_KEY } from './scripted-model.ts';

export const opencodeDriver = {
  name: 'opencode',
  program: 'opencode',
  interactiveFlags: [],
  readyPattern: /Build · scripted/,
  busyPattern: /esc interrupt/,
  exitCommand: '/exit',
  buildNonInteractiveArgs: (prompt) => ['run', prompt],
  buildResumeFlags: (sessionId) => ['--session', sessionId],

  async configure({ userHome, modelUrl }) {
    const writeConfig = (name, value) => writeTestFile(join(userHome, '.config/opencode', name), JSON.stringify(value));
    const scripted = {
      package: '@opencode/ai/providers/openai-compatible',
      settings: { baseURL: `${modelUrl}/opencode`, apiKey: DUMMY_KEY },
      models: { scripted: {} },
    };
    writeConfig('opencode.json', { model: 'scripted/scripted', providers: { scripted } });
    // Animations use CPU time for as long as a turn lasts.
    writeConfig('cli.json', { animations: false });
    // The background service of each home would listen on the same port.
    writeConfig('service.json', { port: await findFreePort() });
    return { OPENCODE_DISABLE_MODELS_FETCH: '1' };
  },
};

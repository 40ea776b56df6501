import { join } from 'node:path';
import { writeTestFile } from '../../support/files.ts';
import { DUMMY_KEY } from './scripted-model.ts';

export const piDriver = {
  name: 'pi',
  program: 'pi',
  interactiveFlags: [],
  readyPattern: /\(auto\) +scripted/,
  busyPattern: /Working/,
  exitCommand: '/quit',
  buildNonInteractiveArgs: (prompt) => ['-p', prompt],
  buildResumeFlags: (sessionId) => ['--session', sessionId],

  configure({ userHome, checkouts, modelUrl }) {
    const writeConfig = (name, value) => writeTestFile(join(userHome, '.pi/agent', name), JSON.stringify(value));
    const scripted = {
      baseUrl: `${modelUrl}/pi`,
      api: 'openai-completions',
      apiKey: DUMMY_KEY,
      compat: { sendSessionAffinityHeaders: true },
      models: [{ id: 'scripted' }],
    };
    writeConfig('models.json', { providers: { scripted } });
    writeConfig('settings.json', { defaultProvider: 'scripted', defaultModel: 'scripted' });
    writeConfig('trust.json', Object.fromEntries(checkouts.map((path) => [path, true])));
    return { PI_OFFLINE: '1' };
  },
};

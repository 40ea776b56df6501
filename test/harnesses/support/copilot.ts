import { join } from 'node:path';
import { inject } from 'vitest';
import { writeTestFile } from '../../support/files.ts';
import { DUMMY_KEY } from './scripted-model.ts';

export const copilotDriver = {
  name: 'copilot',
  program: 'copilot',
  // In screen reader mode it animates nothing, which saves CPU time.
  interactiveFlags: ['--allow-all-tools', '--allow-all-paths', '--screen-reader'],
  readyPattern: /\/ commands.*scripted/,
  // The second hint is shown until the model's first output.
  busyPattern: /esc interrupt|esc edit prompt/,
  exitCommand: '/exit',
  buildNonInteractiveArgs: (prompt) => ['--allow-all-tools', '-p', prompt],
  buildResumeFlags: (sessionId) => [`--resume=${sessionId}`],

  configure({ userHome, checkouts, modelUrl }) {
    const writeConfig = (name, value) => writeTestFile(join(userHome, '.copilot', name), JSON.stringify(value));
    writeConfig('config.json', { trustedFolders: checkouts });
    writeConfig('settings.json', { banner: 'never', experimental: true });
    const tool_approvals = ['project:heed', 'user:heed'].map((extensionName) => ({
      kind: 'extension-permission-access',
      extensionName,
    }));
    writeConfig('permissions-config.json', { locations: { [checkouts[0]]: { tool_approvals } } });
    return {
      COPILOT_OFFLINE: 'true',
      COPILOT_PROVIDER_BASE_URL: `${modelUrl}/copilot`,
      COPILOT_PROVIDER_API_KEY: DUMMY_KEY,
      COPILOT_MODEL: 'scripted',
      GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS: 'true',
      // Copilot CLI would extract itself, which is over 200 MiB, into each test's home.
      COPILOT_PKG_CACHE_HOME: join(inject('cacheDirectory'), 'copilot'),
    };
  },
};

import { join } from 'node:path';
import { writeTestFile } from '../../support/files.ts';
import { DUMMY_KEY } from './scripted-model.ts';

export const claudeCodeDriver = {
  name: 'claude-code',
  program: 'claude',
  interactiveFlags: ['--permission-mode', 'default'],
  readyPattern: /❯/,
  busyPattern: /esc to interrupt/i,
  exitCommand: '/exit',
  buildNonInteractiveArgs: (prompt) => ['-p', prompt],
  buildResumeFlags: (sessionId) => ['--resume', sessionId],

  /** Answers the first-run prompts in advance, and returns the environment variables that select the model. */
  configure({ userHome, checkouts, modelUrl, trustedDirectories = [] as string[] }) {
    const trustedPaths = [...checkouts, ...trustedDirectories.map((name) => join(userHome, name))];
    const state = {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [DUMMY_KEY.slice(-20)] },
      projects: Object.fromEntries(trustedPaths.map((path) => [path, { hasTrustDialogAccepted: true }])),
    };
    writeTestFile(join(userHome, '.claude.json'), JSON.stringify(state));
    writeTestFile(join(userHome, '.claude/settings.json'), JSON.stringify({ permissions: { allow: ['Bash'] } }));
    return {
      ANTHROPIC_BASE_URL: modelUrl,
      ANTHROPIC_API_KEY: DUMMY_KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    };
  },
};

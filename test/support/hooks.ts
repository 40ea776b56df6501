import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { writeTestFile } from './files.ts';

const EVENTS = {
  start: { hook_event_name: 'SessionStart', source: 'startup' },
  prompt: { hook_event_name: 'UserPromptSubmit', prompt: 'hello' },
  tool: { hook_event_name: 'PostToolUse', tool_name: 'Bash', tool_input: { command: 'ls' }, tool_response: {} },
  end: { hook_event_name: 'SessionEnd', reason: 'other' },
};
const CODEX_SESSION_RECORD = { type: 'session_meta', payload: { originator: 'test', source: 'cli' } };
const STOP_EVENT = { hook_event_name: 'Stop', stop_hook_active: false };

/** Starts a process that stands for a harness's own, until the test ends. */
export function startIdleProcess() {
  const child = spawn('sleep', ['3600'], { stdio: 'ignore' });
  onTestFinished(() => void child.kill());
  return child;
}

/** Simulates an interactive harness session by running its hooks as real processes, with the harness's real input. */
export function createHarnessSession(heed, harness, session, { cwd = heed.project, env: extraEnv = {} } = {}) {
  const shellEnv = {
    'claude-code': { CLAUDE_CODE_SESSION_ID: session, CLAUDE_CODE_ENTRYPOINT: 'cli' },
    codex: { CODEX_SESSION_ID: session },
    cursor: { CURSOR_AGENT: '1' },
  }[harness];
  const env = { ...(harness === 'claude-code' && shellEnv), ...extraEnv };
  const transcript_path = join(heed.baseDirectory, `${session}.jsonl`);
  if (harness === 'codex') writeTestFile(transcript_path, `${JSON.stringify(CODEX_SESSION_RECORD)}\n`);
  const identity =
    harness === 'cursor'
      ? { conversation_id: session, workspace_roots: [cwd], cursor_version: '3.0', status: 'completed' }
      : { session_id: session, transcript_path, cwd };
  const buildInput = (role, overrides) =>
    JSON.stringify({ ...identity, ...(EVENTS[role] ?? STOP_EVENT), ...overrides });
  const begin = (role, overrides) =>
    heed.start(['hook', harness, role], { cwd, env, input: buildInput(role, overrides) });
  return {
    env,
    buildInput,
    begin,
    async hook(role, overrides) {
      const { status, stdout, stderr } = await begin(role, overrides).done;
      expect([status, stderr]).toEqual([0, '']);
      return stdout ? JSON.parse(stdout) : {};
    },
    shell: async (...args) => (await heed.run(args, { cwd, env: shellEnv })).stdout,
  };
}

export const getAdditionalContext = (reply) => reply.hookSpecificOutput?.additionalContext ?? '';

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const EVENT_NAMES = {
  start: 'SessionStart',
  prompt: 'UserPromptSubmit',
  tool: 'PostToolUse',
  stop: 'Stop',
  end: 'SessionEnd',
};
export const SESSION = 'bench';

/** Runs a hook of Claude Code as the harness does, after `heed connect claude-code`, and returns its output. */
export async function runHook({ project, env }, role) {
  const pending = promisify(execFile)(`${env.HEED_HOME}/bin/heed`, ['hook', 'claude-code', role], {
    cwd: project,
    env: { ...env, CLAUDE_PID: String(process.pid) },
  });
  pending.child.stdin.end(JSON.stringify({ session_id: SESSION, cwd: project, hook_event_name: EVENT_NAMES[role] }));
  return (await pending).stdout;
}

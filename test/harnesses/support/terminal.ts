import { execFileSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { expect, onTestFailed, onTestFinished, vi } from 'vitest';
import { isProcessRunning } from '../../../src/core/processes.ts';
import { assertLoopbackOnly } from './installation.ts';

/** Each read of the screen starts a process. */
const POLL_INTERVAL_MS = 200;

/** Runs `command` in a tmux server of its own, with `env` as its whole environment. */
export function openTerminal(command, { cwd, env }) {
  assertLoopbackOnly();
  const socketFlags = ['-S', join(env.HOME, `tmux-${randomUUID().slice(0, 8)}`), '-f', '/dev/null'];
  const runTmux = (...args) => execFileSync('tmux', [...socketFlags, ...args], { env, encoding: 'utf8' });
  const readScreen = () => runTmux('capture-pane', '-p', '-J', '-S', '-200');
  runTmux(
    'start-server',
    ';',
    'set',
    '-g',
    'remain-on-exit',
    'on',
    ';',
    'new-session',
    '-d',
    '-x',
    '200',
    '-y',
    '50',
    '-c',
    cwd,
    ...command,
  );

  let lastScreen = '';
  onTestFailed(() => console.log(`The screen of ${command[0]} in ${cwd}:\n${lastScreen.trim()}`));
  const pid = Number(runTmux('display-message', '-p', '#{pane_pid}'));
  onTestFinished(async () => {
    lastScreen = readScreen();
    spawnSync('tmux', [...socketFlags, 'kill-server'], { env });
    // The harness writes to its home while it exits, which must end before that is deleted.
    await vi.waitUntil(() => !isProcessRunning(pid), { timeout: 20_000 });
  });

  return {
    readScreen,
    pollScreen: () => expect.poll(readScreen, { interval: POLL_INTERVAL_MS }),
    pid,
    hasExited: () => runTmux('display-message', '-p', '#{pane_dead}').trim() === '1',
    pressKey: (key) => void runTmux('send-keys', key),

    /** Pastes `text`, because a harness takes Enter after fast typing as a line break. */
    async submit(text, beforeEnter) {
      const countOccurrences = () => readScreen().split(text).length;
      const initialCount = countOccurrences();
      runTmux('set-buffer', '--', text, ';', 'paste-buffer', '-p');
      await expect.poll(countOccurrences, { interval: POLL_INTERVAL_MS }).toBeGreaterThan(initialCount);
      await beforeEnter?.();
      runTmux('send-keys', 'Enter');
    },
  };
}

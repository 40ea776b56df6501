import { join } from 'node:path';
import { expect } from 'vitest';
import { writeTestFile } from '../../support/files.ts';

export const formatNote = (note) => `Your note: ${note}`;

/** The two ways in which a model sets a watch for the file `path`. */
export const createShellStep = (path, note = path) => ({ shell: `heed watch file ${path} --note ${note}` });
export const createMcpStep = (path, note = path) => ({
  mcp: 'watch_create',
  input: { template: 'file', params: { path }, note },
});

/** Waits for the turn that the notice with `note` starts, and for its end. */
export async function waitForWake(conversation, note) {
  await expect.poll(conversation.readInputs).toContain(formatNote(note));
  await conversation.waitUntilIdle();
}

/** Creates the file `path`, for which the idle `conversation` has set a watch. */
export async function expectWake(conversation, path, note = path) {
  writeTestFile(join(conversation.cwd, path));
  await waitForWake(conversation, note);
}

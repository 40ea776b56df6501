import { expect, it } from 'vitest';
import { createDirectory } from '../../test/support/files.ts';
import { getRefusalCode, getRefusal, createTestDaemon } from '../../test/support/test-daemon.ts';

it('rejects a name that differs from an existing one only in case, spacing, form or invisible characters', async () => {
  const { addPrincipal } = await createTestDaemon();
  await addPrincipal('agent', { name: 'caf\u00e9 bot' });

  for (const name of ['caf\u00e9 bot', ' CAF\u00c9  bot ', 'cafe\u0301 bot', 'caf\u00e9\u200b bot'])
    for (const role of ['agent', 'core', 'editor'])
      expect(await getRefusalCode(addPrincipal(role, { name }))).toBe('state_conflict');
});

it('rejects a blank name', async () => {
  const { addPrincipal } = await createTestDaemon();

  for (const name of ['   ', '\t\n', '\u00a0\u3000', '\u200b\u2060', '\u3164', '\u2800', '\ufe0f', '\u0007'])
    expect((await getRefusal(addPrincipal('editor', { name }))).message).toContain(
      'name must contain a visible character',
    );
});

it('uses the project path as the agent name if the directory name is blank', async () => {
  const { operator, baseDirectory } = await createTestDaemon();
  const project = createDirectory(baseDirectory, ' ');

  const { agent_id } = await operator('project.init', { project });

  expect((await operator('principal.list')).principals).toContainEqual(
    expect.objectContaining({ id: agent_id, name: project }),
  );
});

import { createServer } from 'node:http';
import { expect, it } from 'vitest';
import { listenOnLoopback } from '../../../test/support/listen.ts';
import { getRefusal, getRefusalCode } from '../../../test/support/test-daemon.ts';
import { createTwoProjects } from '../../../test/support/two-projects.ts';

async function createPortFixture() {
  const projects = await createTwoProjects();
  const port = await listenOnLoopback(createServer((_request, response) => response.end('starting')));
  const watchText = (project) => projects.setWatch(project, 'port', { port, path: '/', text: 'ready' });
  return { ...projects, port, watchText };
}

it("allows a port for one project after a person approves its agent's request", async () => {
  const { heed, first, second, port, watchText } = await createPortFixture();
  const request = await first.agent('bounds.allow', { ports: [port] });
  expect(request).toMatchObject({ status: 'proposed', text: expect.stringContaining(`localhost:${port}`) });
  expect(await getRefusalCode(watchText(first))).toBe('not_permitted');

  await heed.decideProposal(request);

  expect((await watchText(first)).result).toMatch(/without the text$/);
  expect((await first.agent('bounds.list')).ports).toEqual([{ vault_id: first.vault_id, project: heed.root, port }]);
  expect((await first.agent('bounds.allow', { ports: [port] })).status).toBe('unchanged');
  expect(await getRefusalCode(watchText(second))).toBe('not_permitted');
  expect((await second.agent('bounds.list')).ports).toEqual([]);
});

it('closes a request for a port only when that port is allowed', async () => {
  const { heed, first, port } = await createPortFixture();
  await first.agent('bounds.allow', { ports: [port] });
  const listTitles = async () => (await heed.operator('tray.list')).items.map(({ title }) => title);

  await heed.operator('bounds.allow', { ports: [port - 1], vault_id: first.vault_id });
  expect(await listTitles()).toEqual([`Let watches reach localhost:${port}`]);

  await heed.operator('bounds.allow', { ports: [port], vault_id: first.vault_id });
  expect(await listTitles()).toEqual([]);
});

it('ends only the watches that needed a removed port', async () => {
  const { heed, first, second, port, watchText, setWatch } = await createPortFixture();
  await heed.operator('bounds.allow', { ports: [port] });
  const { flow_id } = await watchText(first);
  await watchText(second);
  await setWatch(first, 'port', { port, status: '204' });
  const removePort = () => heed.operator('bounds.remove', { ports: [port], vault_id: first.vault_id });

  expect((await removePort()).ended_watches).toBe(1);

  expect(await heed.takeNextItem({}, first.agent)).toMatchObject({
    flow_id,
    data: { reason: 'out_of_bounds', command: `heed allow localhost:${port}` },
  });
  expect((await getRefusal(removePort())).message).toContain('is not an allowed port');
});

it('names the process template when a directory in /proc is requested', async () => {
  const { heed } = await createPortFixture();
  const { message } = await getRefusal(heed.operator('bounds.allow', { roots: ['/proc/1'] }));
  expect(message).toMatch(/^No watch may reach \/proc.*heed watch process PID$/);
});

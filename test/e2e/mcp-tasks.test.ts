import { join } from 'node:path';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { expect, it } from 'vitest';
import { createInitializedCliFixture, createInProcessCliFixture, getToolData } from '../support/cli-fixture.ts';
import { writeTestFile } from '../support/files.ts';
import { connectOverHttp, REVISION_2026 } from '../support/mcp-clients.ts';

const INVALID_PARAMS = { code: -32602 };

async function connectWithTasks(connect) {
  const tasks = new TasksClientExtension();
  const client = await connect({ ...REVISION_2026, extensions: [tasks] });
  const callTool = (name, input) => tasks.callTool({ name, arguments: input });
  const waitForFile = (params, fields) => callTool('watch_create', { template: 'file', params, wait: true, ...fields });
  return { client, tasks, callTool, waitForFile };
}

it('completes a task on stdio after restarts of the daemon, the server and the client', async () => {
  const heed = await createInitializedCliFixture();
  const first = await connectWithTasks(heed.mcp);
  const other = await connectWithTasks((options) => heed.mcp(options, ['--session', 'other']));
  const { task } = await first.waitForFile({ path: 'flag' }, { note: 'deploy' });
  const { taskId, createdAt } = task;
  await expect(other.tasks.get(taskId)).rejects.toMatchObject(INVALID_PARAMS);
  await expect(other.tasks.cancel(taskId)).rejects.toMatchObject(INVALID_PARAMS);
  await other.client.close();

  await heed.run(['stop']);
  expect(await first.tasks.get(taskId)).toMatchObject({ status: 'working', createdAt });
  expect(heed.daemon()).toBeUndefined();
  await first.client.close();

  const second = await connectWithTasks(heed.mcp);
  const completion = second.tasks.waitFor(taskId);
  writeTestFile(join(heed.project, 'flag'));
  const completedTask = await completion;
  expect(completedTask).toMatchObject({ status: 'completed', createdAt, result: { isError: false } });
  expect(completedTask.result.content[0].text).toMatch(/^\[met\] flag exists.*\n.*Inherited.*\n.*deploy\nUsing path=/);
  expect(await second.tasks.get(taskId)).toEqual(completedTask);

  await second.client.close();
  expect((await heed.json(['inbox'])).items).toEqual([]);
});

it('serves tasks over HTTP', async () => {
  const heed = await createInitializedCliFixture();
  const { tasks, callTool, waitForFile } = await connectWithTasks((options) => connectOverHttp(heed, options));
  const params = { path: join(heed.project, 'build.log'), text: 'DONE', fail_text: 'ERROR', until: 'contains' };
  const { task } = await waitForFile(params);
  const [{ flow_id }] = getToolData((await callTool('watch_list', {})).result).flows;

  // A short wait returns a result, not a task.
  expect((await callTool('watch_wait', { flow_id, timeout_seconds: 0 })).kind).toBe('result');
  const { task: cancelledTask } = await callTool('watch_wait', { flow_id });
  await tasks.cancel(cancelledTask.taskId);
  expect((await tasks.get(cancelledTask.taskId)).status).toBe('cancelled');

  await heed.crash();
  await heed.run(['inbox']);
  writeTestFile(params.path, 'ERROR\n');
  const { result } = await tasks.waitFor(task.taskId);
  expect(result).toMatchObject({ isError: true, content: [{ text: expect.stringMatching(/^\[failed\]/) }] });
  expect(getToolData(result)).toMatchObject({ flow_id, status: 'failed' });

  // A wait for a finished watch also returns its result directly.
  expect((await callTool('watch_wait', { flow_id })).result.content[0].text).toMatch(/^\[failed\]/);
  await expect(tasks.get('unknown')).rejects.toMatchObject(INVALID_PARAMS);
  const plainClient = await connectOverHttp(heed, REVISION_2026);
  const plainTasks = new TasksClientExtension();
  plainTasks.setup({ client: plainClient, acceptResultType() {} });
  await expect(plainTasks.get(task.taskId)).rejects.toMatchObject({ code: -32021 });
});

it('returns no task to a harness whose hooks read the watch from the result', async () => {
  const heed = await createInProcessCliFixture();
  await heed.run(['connect', 'cursor', '--yes']);
  const { callTool } = await connectWithTasks((options) => heed.mcp(options, ['--harness', 'cursor']));
  const { result } = await callTool('watch_create', { template: 'time', params: { at: '8s' }, wait: true });
  expect(result.content[0].text).toMatch(/^\[met\]/);
});

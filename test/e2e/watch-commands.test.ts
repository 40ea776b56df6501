import { appendFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { DAY, HOUR } from '../../src/core/duration.ts';
import { writeTestFile } from '../support/files.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';

const WATCH_DONE_ARGUMENTS = ['watch', 'file', 'build.log', '--until', 'contains', '--text', 'DONE'];

describe('heed watch', () => {
  async function waitForDoneLine({ start, project }) {
    const { output, done } = start([...WATCH_DONE_ARGUMENTS, '--note', 'now deploy', '--wait']);
    await expect.poll(() => output.stderr).toContain('build.log does not exist');
    appendFileSync(join(project, 'build.log'), 'all DONE \u0007\n');
    return done;
  }

  it('--wait prints the matching line once it is written', async () => {
    const { status, stdout } = await waitForDoneLine(await createInProcessCliFixture());
    expect(status).toBe(0);
    expect(stdout.replace(/file_\w+/, 'ID')).toBe(
      '[met] build.log contains "DONE" (ID)\n  > all DONE \\u0007\n  Your note: now deploy\n',
    );
  });

  it('--wait acknowledges the item', async () => {
    const heed = await createInProcessCliFixture();
    await waitForDoneLine(heed);
    expect((await heed.run(['inbox'])).stdout).toBe('No unread items.\n');
  });

  it('--wait prints the same result as a later heed wait', async () => {
    const heed = await createInProcessCliFixture();
    const { stdout } = await waitForDoneLine(heed);
    const [watchId] = /file_\w+/.exec(stdout);
    expect(await heed.run(['wait', watchId])).toMatchObject({ status: 0, stdout });
  });

  it('does not end a wait, with or without an id, for a result from before the watch was set again', async () => {
    const { run, json, project } = await createInProcessCliFixture();
    writeTestFile(join(project, 'build.log'), 'DONE\n');
    await run(WATCH_DONE_ARGUMENTS);
    writeTestFile(join(project, 'build.log'), 'starting again\n');
    expect(await run([...WATCH_DONE_ARGUMENTS, '--timeout', '1s'])).toMatchObject({
      status: 124,
      stdout: expect.stringContaining('Still waiting'),
    });
    expect((await run(['inbox'])).stdout).toMatch(/^\[outdated].*This result \(met\) is from before/s);
    expect(await run(['wait', '--timeout', '1s'])).toMatchObject({ status: 124 });
    writeTestFile(join(project, 'build.log'), 'again\nDONE\n');
    expect(await json(['wait'])).toMatchObject({
      status: 'done',
      items: [{ incarnation: 1, outdated: true }, { incarnation: 2 }],
    });
    expect((await json(['inbox'])).items).toEqual([]);
  });

  it('exits with the status of each failure and usage error', async () => {
    const { run, project } = await createInProcessCliFixture();
    writeTestFile(join(project, 'build.log'), 'ERROR\n');

    for (const [args, status, text] of [
      [[...WATCH_DONE_ARGUMENTS, '--fail-text', 'ERROR', '--wait'], 1, '[failed]'],
      [['watch', 'file', '/etc/hosts'], 1, 'heed allow /etc'],
      [['watch', 'flie', 'x'], 1, 'Approved templates: '],
      [['watch', 'port', 'eighty'], 1, 'an integer from 1 to 65535'],
      [['watch', 'file', 'never', '--for', '1s', '--wait'], 124, '[expired]'],
      [['watch', 'file', 'x', '--untill', 'exists'], 64, 'Did you mean --until'],
      [['watch', 'file', 'x', 'y'], 64, 'too many arguments'],
      [['watch', 'file', 'x', '--path', 'y'], 64, 'given twice'],
      [['wait', '--timeout', 'soon'], 64, 'such as 90s'],
      [['watch', 'time', '--in', '0s'], 64, 'a positive whole number'],
      [['wiat'], 64, 'Did you mean wait'],
      [['watch', 'file', '--help'], 0, '--fail-text <string>'],
    ]) {
      const result = await run(args);
      expect
        .soft([result.status, result.stdout + result.stderr], args.join(' '))
        .toEqual([status, expect.stringContaining(text)]);
    }
  });

  const getFutureDate = () => new Date(Date.now() + 3 * DAY).toISOString().slice(0, 10);

  it('refuses a time without a UTC offset, and prints the current local time', async () => {
    const { json } = await createInProcessCliFixture();
    expect(await json(['watch', 'time', `${getFutureDate()}T01:30`], { env: { TZ: 'Asia/Kolkata' } })).toMatchObject({
      code: 'param_out_of_bounds',
      message: expect.stringMatching(/It is now \d{4}.*\+05:30/),
    });
  });

  it('converts a time with an offset to UTC, and expires the watch 7 days after that time', async () => {
    const { json } = await createInProcessCliFixture();
    const date = getFutureDate();
    const { params, expires_at } = await json(['watch', 'time', `${date}T01:30-04:00`], {
      env: { TZ: 'Asia/Kolkata' },
    });
    expect(params.at).toBe(`${date}T05:30:00Z`);
    expect(Math.round((expires_at - Date.parse(params.at)) / HOUR)).toBe(7 * 24);
  });

  it('converts --in to a time', async () => {
    const { json } = await createInProcessCliFixture();
    const { params } = await json(['watch', 'time', '--in', '20h']);
    expect(Math.round((Date.parse(params.at) - Date.now()) / HOUR)).toBe(20);
  });

  it('refuses a --for that is shorter than --in', async () => {
    const { json } = await createInProcessCliFixture();
    expect((await json(['watch', 'time', '--in', '2d', '--for', '1d'])).message).toContain('expire before');
  });

  it('lists a watch with its state and expiry', async () => {
    const { run, json } = await createInProcessCliFixture();
    const { flow_id } = await json(WATCH_DONE_ARGUMENTS);
    expect((await run(['watch', 'list'])).stdout).toContain(`${flow_id}  enabled, expires in`);
  });

  it("shows the host calls of a watch's last check", async () => {
    const { run, json } = await createInProcessCliFixture();
    const { flow_id } = await json(WATCH_DONE_ARGUMENTS);
    expect((await run(['watch', 'show', flow_id])).stdout).toContain('build.log") → []');
  });

  it('disables and re-enables a watch', async () => {
    const { run, json } = await createInProcessCliFixture();
    const { flow_id } = await json(WATCH_DONE_ARGUMENTS);
    expect((await run(['watch', 'disable', flow_id])).stdout).toBe(`${flow_id} is disabled.\n`);
    expect((await run(['watch', 'enable', flow_id])).stdout).toBe(`${flow_id} is enabled.\n`);
  });

  it('fails a pending wait when its watch is ended', async () => {
    const { run, json, start } = await createInProcessCliFixture();
    const { flow_id } = await json(WATCH_DONE_ARGUMENTS);
    const waitProcess = start(['wait', flow_id]);
    expect((await run(['watch', 'end', flow_id])).stdout).toBe(`Ended ${flow_id}.\n`);
    expect(await waitProcess.done).toMatchObject({ status: 1, stdout: `${flow_id} has stopped, with no result.\n` });
  });
});

describe('the output of heed watch and heed wait', () => {
  it('exits 1 if one watch failed, even if another was met later', async () => {
    const { run, project } = await createInProcessCliFixture();
    const createWatch = async (name) =>
      JSON.parse((await run(['watch', 'file', name, '--text', 'OK', '--fail-text', 'BAD', '--json'])).stdout);
    for (const [name, line] of [
      ['a', 'BAD\n'],
      ['b', 'OK\n'],
    ]) {
      const { flow_id } = await createWatch(name);
      writeTestFile(join(project, name), line);
      await expect.poll(async () => (await run(['watch', 'show', flow_id])).stdout).toContain('ended');
    }
    expect((await run(['wait'])).status).toBe(1);
  });

  it('reports the resolved target of a symbolic link', async () => {
    const { run, project } = await createInProcessCliFixture();
    symlinkSync(writeTestFile(join(project, '1.log')), join(project, 'latest.log'));
    expect((await run(['watch', 'file', 'latest.log', '--text', 'x'])).stdout).toContain(`stays on ${project}/1.log`);
  });
});

it('leaves the failure item of a watch that stays open unread, because heed watch does not print it', async () => {
  const { run, json, approve } = await createInProcessCliFixture();
  const script = `await sink.digest(self.agent_id, { title: 'broke', body: '' }); await sink.wait.resolve('failed');`;
  await approve({ id: 'goes-on' }, script);
  expect((await run(['watch', 'goes-on'])).stdout).not.toContain('broke');
  expect((await json(['inbox'])).items).toMatchObject([{ title: 'broke', outcome: 'failed' }]);
});

it('does not fail a later wait with a failure that it has already printed', async () => {
  const { run } = await createInProcessCliFixture();
  expect((await run(['watch', 'file', '.', '--text', 'x'])).status).toBe(1);
  await run(['watch', 'file', '.']);
  expect(await run(['wait'])).toMatchObject({ status: 0, stdout: expect.not.stringContaining('failed') });
});

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { writeTestFile } from '../support/files.ts';
import { createInProcessCliFixture, createCliFixture } from '../support/cli-fixture.ts';
import { buildTestManifest } from '../support/templates.ts';

const replaceInFile = (path, from, to) => writeFileSync(path, readFileSync(path, 'utf8').replace(from, to));

it('a new template passes its generated test without a daemon', async () => {
  const { run, daemon } = createCliFixture();
  await run(['template', 'new', 'big-file']);
  expect(await run(['template', 'test', 'big-file'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('The agent is told: [met] It has grown to 2000 bytes'),
  });
  expect(daemon()).toBeUndefined();
});

it('heed template test fails when the script is incorrect', async () => {
  const { run, project } = createCliFixture();
  await run(['template', 'new', 'big-file']);
  const scriptPath = join(project, 'big-file/script.js');
  replaceInFile(scriptPath, 'stat.size < ', 'stat.size > ');
  expect(await run(['template', 'test', 'big-file'])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('FAULT: expected items to be 0, but it is 1'),
  });
});

it('heed template test reports a call outside the grants', async () => {
  const { run, project } = createCliFixture();
  await run(['template', 'new', 'big-file']);
  const scriptPath = join(project, 'big-file/script.js');
  replaceInFile(scriptPath, 'fs.stat(params.path)', `fs.stat('/etc/hosts')`);
  expect((await run(['template', 'test', 'big-file'])).stdout).toContain('refused: fs.stat: /etc/hosts is outside');
});

it('heed template new refuses an existing directory', async () => {
  const { run, daemon } = createCliFixture();
  await run(['template', 'new', 'big-file']);
  expect((await run(['template', 'new', 'big-file'])).stderr).toContain('exists already');
  expect(daemon()).toBeUndefined();
});

it('a new template can be proposed, approved, dry-run and watched', async () => {
  const { run, json, asOperator, project } = await createInProcessCliFixture();
  await run(['template', 'new', 'big-file']);
  await asOperator([
    'approve',
    (await json(['template', 'propose', 'big-file', '--intent', 'for the dump'])).proposal_id,
  ]);
  expect((await run(['watch', 'big-file', 'dump', '--dry-run'])).stdout).toContain(
    '10 checks: stopped at a captured call\n  fs.stat(',
  );
  expect((await json(['watch', 'list', '--all'])).flows).toEqual([]);
  writeTestFile(join(project, 'dump'), 'x'.repeat(5));
  expect((await run(['watch', 'big-file', 'dump', '--bytes', '5', '--wait'])).stdout).toContain('grown to 5 bytes');
});

it('a job receives an event from heed emit, once per event key', async () => {
  const { run, asOperator, project, agent_id } = await createInProcessCliFixture();
  const trigger = { events: [{ module: 'ci', name: 'deployed', version: 1, match: { env: 'prod*' } }] };
  writeTestFile(
    join(project, 'job/manifest.json'),
    JSON.stringify(
      buildTestManifest({
        trigger,
        sinks: [{ agent: agent_id, digest_max: 'wake' }],
        params: undefined,
        template: undefined,
      }),
    ),
  );
  writeTestFile(
    join(project, 'job/script.js'),
    `await sink.digest('${agent_id}', { title: 'deployed ' + trigger.event.body.sha, body: '' });`,
  );
  expect((await asOperator(['template', 'install', 'job'])).stdout).toBe('Installed probe, version 1.\n');
  const emitArguments = [
    'emit',
    'deployed',
    '--module',
    'ci',
    '--header',
    'env=production',
    '--body',
    '{"sha":"abc"}',
    '--key',
    'one',
  ];
  expect((await run(emitArguments)).stderr).toContain('only as the module "agent"');
  expect((await asOperator(emitArguments)).stdout).toBe('Published ci.deployed.\n');
  expect((await asOperator(emitArguments)).stdout).toContain('published before');
  expect((await run(['wait'])).stdout).toBe('[notice] deployed abc (probe)\n');
});

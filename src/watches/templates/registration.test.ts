import { describe, expect, it } from 'vitest';
import { getRefusalCode, getRefusal, createTestDaemon } from '../../../test/support/test-daemon.ts';
import { buildTestManifest, NOTIFY_SCRIPT } from '../../../test/support/templates.ts';

const pathParam = { type: 'path', under: ['/'] };
const stringParam = { type: 'string', max_bytes: 9 };
const timestampParam = { type: 'timestamp', max_ahead: '1d' };
const createOneShotFields = (overrides) => ({
  params: { at: timestampParam },
  trigger: { schedule: { at: '$params.at', ...overrides } },
});
const createParamFields = (declaration) => ({ params: { p: declaration } });

async function expectRegistrationErrors(code, cases) {
  const { registerTemplate, operator } = await createTestDaemon();
  for (const [fields, field] of cases) {
    const refusal = await getRefusal(registerTemplate(fields));
    expect([refusal.code, refusal.detail], JSON.stringify(fields)).toEqual([code, { field }]);
    expect(refusal.message).toContain(field);
  }
  expect(await getRefusalCode(operator('package.card', { package: 'probe' }))).toBe('package_unknown');
}

describe('registration', () => {
  // @contract Parameters in the manifest
  it('rejects an invalid bound with template_bound_invalid, naming the field', () =>
    expectRegistrationErrors('template_bound_invalid', [
      [createParamFields({ type: 'duration', min: '59s', max: '1h' }), 'params.p.min'],
      [createParamFields({ type: 'duration', min: '2h', max: '1h' }), 'params.p.min'],
      [createParamFields({ type: 'duration', min: 'soon', max: '1h' }), 'params.p.min'],
      [
        {
          ...createParamFields({ type: 'duration', min: '1m', max: '366d' }),
          trigger: { schedule: { interval: '$params.p' } },
        },
        'params.p.max',
      ],
      [createParamFields({ type: 'integer', min: 2, max: 1 }), 'params.p.min'],
      [createParamFields({ type: 'integer', min: 0, max: 2 ** 53 }), 'params.p.max'],
      [createParamFields({ type: 'string', max_bytes: 4097 }), 'params.p.max_bytes'],
      [createParamFields({ type: 'string' }), 'params.p.max_bytes'],
      [createParamFields({ type: 'enum', values: [] }), 'params.p.values'],
      [createParamFields({ type: 'enum', values: ['a', 'a'] }), 'params.p.values'],
      [
        createParamFields({ type: 'enum', values: Array.from({ length: 33 }, (_, index) => `v${index}`) }),
        'params.p.values',
      ],
      [createParamFields({ type: 'enum', values: ['a'], default: 'b' }), 'params.p.default'],
      [createParamFields({ type: 'path', under: [] }), 'params.p.under'],
      [createParamFields({ type: 'path', under: ['relative'] }), 'params.p.under[0]'],
      [createParamFields({ type: 'repo', under: ['/no/such/root'] }), 'params.p.under[0]'],
      [createParamFields({ type: 'url', hosts: ['*.example.com'] }), 'params.p.hosts[0]'],
      [createParamFields({ type: 'url', hosts: ['example.com', '0x7f.1'] }), 'params.p.hosts[1]'],
      [createParamFields({ type: 'float' }), 'params.p.type'],
      [{ params: { Upper: stringParam } }, 'params.Upper'],
      [{ params: Object.fromEntries(Array.from({ length: 17 }, (_, index) => [`p${index}`, stringParam])) }, 'params'],
      [{ template: undefined }, 'template'],
      [{ template: { max_per_agent: 101, max_lifetime: '1d' } }, 'template.max_per_agent'],
      [{ template: { max_per_agent: 1, max_live: 10_001, max_lifetime: '1d' } }, 'template.max_live'],
    ]));

  // @contract Parameters only narrow
  it('rejects a placeholder that does not narrow a grant with template_placeholder_invalid, naming the field', () =>
    expectRegistrationErrors('template_placeholder_invalid', [
      [{ fs: { read: ['$params.absent'] } }, 'fs.read[0]'],
      [{ ...createParamFields(stringParam), fs: { read: ['$params.p'] } }, 'fs.read[0]'],
      [{ ...createParamFields(pathParam), git: { read: ['$params.p'] } }, 'git.read[0]'],
      [{ ...createParamFields(pathParam), fs: { write: ['$params.p/sub'] } }, 'fs.write[0]'],
      [
        { ...createParamFields({ type: 'path', under: ['/no/such/root'] }), fs: { read: ['$params.p'] } },
        'params.p.under[0]',
      ],
      [{ ...createParamFields(stringParam), sinks: [{ agent: '$params.p', digest_max: 'wake' }] }, 'sinks[0].agent'],
      [{ ...createParamFields(stringParam), trigger: { schedule: { cron: '$params.p' } } }, 'trigger.schedule.cron'],
      [
        { ...createParamFields(timestampParam), trigger: { schedule: { interval: '$params.p' } } },
        'trigger.schedule.interval',
      ],
      [{ trigger: { schedule: { at: '2030-01-01T00:00:00Z' } } }, 'trigger.schedule.at'],
      [createOneShotFields({ tz: 'UTC' }), 'trigger.schedule.tz'],
      [createOneShotFields({ each_cap: 2 }), 'trigger.schedule.each_cap'],
      [createOneShotFields({ missed: 'skip' }), 'trigger.schedule.missed'],
      [createOneShotFields({ missed: 'each' }), 'trigger.schedule.missed'],
    ]));

  it('rejects any other invalid field with manifest_invalid, naming the field', () =>
    expectRegistrationErrors('manifest_invalid', [
      [{ purpse: 'typo' }, 'purpse'],
      [{ llm: {} }, 'llm'],
      [{ id: 'x'.repeat(47) }, 'id'],
      [{ version: 0 }, 'version'],
      [{ state_epoch: 2 ** 31 }, 'state_epoch'],
      [{ trigger: {} }, 'trigger'],
      [{ trigger: { schedule: { interval: '59s' } } }, 'trigger.schedule.interval'],
      [{ trigger: { schedule: { cron: '0 0 30 2 *' } } }, 'trigger.schedule.cron'],
      [{ trigger: { schedule: { cron: '0 9 * * *', tz: 'Mars/Base' } } }, 'trigger.schedule.tz'],
      [{ fs: { read: ['relative'] } }, 'fs.read[0]'],
      [{ sinks: [{ agent: 'agent_0000000000000000', digest_max: 'wake' }] }, 'sinks[0].agent'],
    ]));

  it('reports why the manifest text is not a valid JSON object', async () => {
    const { operator } = await createTestDaemon();
    const validManifest = JSON.stringify(buildTestManifest());
    for (const [manifest, expectedMessage] of [
      ['{\n"id": "a",,}', /not JSON.*2:11/],
      ['[]', /expected object/],
      [validManifest.replace('"params"', '"fs":{},"fs":{"read":["/"]},"params"'), /fs is given twice/],
      [validManifest + ' '.repeat(65_536), /larger than 64 KiB/],
      ['['.repeat(30_000) + ']'.repeat(30_000), /exceeds the maximum nesting depth/],
    ]) {
      expect(await getRefusal(operator('package.register', { script: '', manifest }))).toMatchObject({
        code: 'manifest_invalid',
        message: expect.stringMatching(expectedMessage),
      });
    }
  });

  it('rejects a script with a syntax error, and reports the line', async () => {
    const { registerTemplate } = await createTestDaemon();
    expect(await getRefusal(registerTemplate({}, 'const a = 1;\nconst = 2;'))).toMatchObject({
      code: 'script_invalid',
      detail: { line: 2 },
    });
  });

  it('rejects a script larger than 1 MiB', async () => {
    const { registerTemplate } = await createTestDaemon();
    expect(await getRefusalCode(registerTemplate({}, ' '.repeat(1024 * 1024 + 1)))).toBe('too_large');
  });

  // @contract Parameters in the manifest
  it.each([
    [
      'a duration above 365d that only the script uses',
      createParamFields({ type: 'duration', min: '1m', max: '900d' }),
    ],
    ['missed: once on a one-shot schedule', createOneShotFields({ missed: 'once' })],
  ])('accepts %s', async (_description, fields) => {
    const { registerTemplate } = await createTestDaemon();
    expect(await registerTemplate(fields)).toMatchObject({ new: true });
  });

  // @contract Flow templates and agent-created instances
  it("stores a version's exact bytes immutably", async () => {
    const { operator } = await createTestDaemon();
    const source = { script: '// é\r\nreturn 1;', manifest: `${JSON.stringify(buildTestManifest(), null, '\t')}\r\n` };
    const firstReply = await operator('package.register', source);
    expect(await operator('package.register', source)).toEqual({ ...firstReply, new: false });
    expect(await getRefusalCode(operator('package.register', { ...source, manifest: source.manifest.trim() }))).toBe(
      'package_version_conflict',
    );
    expect(await operator('package.card', { package: 'probe' })).toMatchObject({
      ...source,
      code_hash: firstReply.code_hash,
    });
  });
});

describe('approval', () => {
  // @contract What the approval card shows
  it('shows each parameter, what each placeholder narrows, and the limits', async () => {
    const { registerTemplate, operator, root } = await createTestDaemon();
    await registerTemplate({
      purpose: 'Harmless\n\nIt may\n  nothing\u001b[2J',
      params: { path: { type: 'path', under: [root] }, every: { type: 'duration', min: '1m', max: '1h' } },
      fs: { read: ['$params.path'] },
      trigger: { schedule: { interval: '$params.every', on_change: true } },
      template: { max_per_agent: 3, max_live: 7, max_lifetime: '2d' },
      state_epoch: 4,
    });
    const { text: card } = await operator('package.card', { package: 'probe', version: 1 });
    for (const line of [
      `path (path): a path under ${root}`,
      'every (duration): a duration from 1m to 1h',
      `fs.read: one path under ${root}`,
      'max_per_agent: 3',
      'max_live: 7',
      'max_lifetime: 2d',
      'state_epoch: 4',
      'last read changes',
    ]) {
      expect(card).toContain(line);
    }
    expect(card.match(/^It may$/gm)).toHaveLength(1);
    expect(card).not.toContain('\u001b');
  });

  // @contract Parameters only narrow
  it('of the matching code hash is required before a watch can be created', async () => {
    const { registerTemplate, operator, instantiateWatch } = await createTestDaemon();
    const { code_hash } = await registerTemplate();
    expect(
      await getRefusalCode(operator('package.approve', { package: 'probe', version: 1, code_hash: '0'.repeat(64) })),
    ).toBe('package_version_conflict');
    expect(await getRefusalCode(instantiateWatch())).toBe('package_not_approved');
    await operator('package.approve', { package: 'probe', version: 1, code_hash });
    expect(await instantiateWatch()).toMatchObject({ new: true });
    expect((await operator('tray.list')).items).toEqual([]);
  });

  it('is restricted to the operator', async () => {
    const { registerTemplate, operator, addPrincipal } = await createTestDaemon();
    await registerTemplate();
    const editor = await addPrincipal('editor');
    const [{ id }] = (await operator('tray.list')).items;
    expect((await editor('tray.list')).items).toEqual([]);
    expect(await getRefusalCode(editor('tray.decide', { id, approve: true }))).toBe('not_found');
  });

  it('in the tray is final and is recorded in the audit log', async () => {
    const { registerTemplate, operator, instantiateWatch } = await createTestDaemon();
    await registerTemplate();
    const [{ id, text: card }] = (await operator('tray.list')).items;
    expect(card).toContain('Template probe, version 1');
    await operator('tray.decide', { id, approve: true });
    expect(await getRefusalCode(operator('tray.decide', { id, approve: false }))).toBe('state_conflict');
    expect(await instantiateWatch()).toMatchObject({ new: true });
    const { entries } = await operator('audit.list', { limit: 2 });
    expect(entries.map((entry) => entry.action)).toEqual(['tray.approve', 'package.approve']);
  });

  it('lists the newest approved version of each package', async () => {
    const { installTemplate, registerTemplate, agent } = await createTestDaemon();
    await installTemplate({ version: 1 });
    await installTemplate({ version: 2 });
    await registerTemplate({ version: 3 });
    const { packages } = await agent('package.list');
    expect(packages.filter((listed) => listed.package === 'probe')).toMatchObject([{ version: 2 }]);
  });

  // @contract Instances
  it('stops the watches of a revoked version until they move to another', async () => {
    const { installTemplate, operator, createWatch, takeNextItem, advanceClock, listUnreadItems, instantiateWatch } =
      await createTestDaemon();
    await installTemplate({ version: 1 }, NOTIFY_SCRIPT);
    await installTemplate({ version: 2 }, NOTIFY_SCRIPT);
    const { flow_id } = await createWatch();
    await takeNextItem();
    expect(await operator('package.revoke', { package: 'probe', version: 1 })).toMatchObject({ stopped: 1 });
    await operator('package.revoke', { package: 'probe', version: 1 });
    await advanceClock(2 * 3_600_000);
    expect(await listUnreadItems()).toMatchObject([{ kind: 'revoked', flow_id }]);
    await takeNextItem();
    expect(await getRefusalCode(instantiateWatch())).toBe('package_not_approved');
    expect(await createWatch({}, { version: 2 })).toMatchObject({ flow_id, version: 2, state: 'enabled' });
    expect(await takeNextItem()).toMatchObject({ kind: 'digest' });
  });
});

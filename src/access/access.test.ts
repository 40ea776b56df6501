import { describe, expect, it } from 'vitest';
import { getRefusalCode, getRefusal, createTestDaemon } from '../../test/support/test-daemon.ts';
import { NOTIFY_SCRIPT } from '../../test/support/templates.ts';
import { MINUTE } from '../core/duration.ts';
import { Authenticator } from './tokens.ts';

describe('an agent', () => {
  async function createTwoAgentFixture() {
    const heed = await createTestDaemon();
    await heed.installTemplate({}, NOTIFY_SCRIPT);
    const { flow_id } = await heed.createWatch();
    return { ...heed, flow_id, otherAgent: await heed.addPrincipal('agent') };
  }

  it("gets the same error for another agent's watch as for a nonexistent one", async () => {
    const { flow_id, otherAgent } = await createTwoAgentFixture();
    const getNormalizedError = async (name, id) =>
      JSON.stringify(await getRefusal(otherAgent(name, { flow_id: id }))).replaceAll(id, 'ID');
    for (const [name, code] of Object.entries({
      'flow.instance.end': 'not_permitted',
      'flow.disable': 'not_permitted',
      'flow.enable': 'not_permitted',
      'flow.get': 'not_found',
      'flow.history': 'not_found',
    })) {
      expect(await getNormalizedError(name, flow_id)).toContain(code);
      expect(await getNormalizedError(name, flow_id)).toBe(await getNormalizedError(name, 'probe_0000000000000000'));
    }
  });

  it("cannot list another agent's watches", async () => {
    const { agent, flow_id, otherAgent } = await createTwoAgentFixture();
    for (const name of ['flow.list', 'flow.health'])
      expect((await otherAgent(name, { agent_id: agent.id, flow_id })).flows).toEqual([]);
  });

  it("cannot read or acknowledge another agent's items", async () => {
    const { listUnreadItems, flow_id, otherAgent } = await createTwoAgentFixture();
    expect(await listUnreadItems({ flow_id }, otherAgent)).toEqual([]);
    await otherAgent('inbox.ack', { seqs: [1] });
    expect(await listUnreadItems()).toHaveLength(1);
  });

  it('cannot create a watch for another agent', async () => {
    const { agent, instantiateWatch, otherAgent } = await createTwoAgentFixture();
    expect(await getRefusalCode(instantiateWatch({}, { agent_id: agent.id }, otherAgent))).toBe('not_permitted');
  });
});

describe('people', () => {
  async function createViewerFixture() {
    const { installTemplate, createWatch, addPrincipal, operator } = await createTestDaemon();
    await installTemplate();
    const viewer = await addPrincipal('viewer');
    const viewerAgent = await addPrincipal('agent', { owner: viewer.id });
    await createWatch();
    const { flow_id } = await createWatch({}, {}, viewerAgent);
    return { operator, viewer, flow_id };
  }

  it("list only their own agents' watches", async () => {
    const { viewer, flow_id } = await createViewerFixture();
    expect((await viewer('flow.list')).flows).toMatchObject([{ flow_id }]);
  });

  it('cannot end a watch with the viewer role', async () => {
    const { viewer, flow_id } = await createViewerFixture();
    expect(await getRefusalCode(viewer('flow.instance.end', { flow_id }))).toBe('not_permitted');
  });

  it('list all watches with the operator role', async () => {
    const { operator } = await createViewerFixture();
    const firstPage = await operator('flow.list', { limit: 1 });
    const secondPage = await operator('flow.list', { limit: 1, cursor: firstPage.next_cursor });
    expect(new Set([...firstPage.flows, ...secondPage.flows].map((flow) => flow.flow_id)).size).toBe(2);
    expect(secondPage.next_cursor).toBeNull();
  });

  it('cannot create a second operator with the setup token', async () => {
    const { createCaller, root } = await createTestDaemon();
    expect(await getRefusalCode(createCaller('setup', 'setup')('project.init', { project: root }))).toBe(
      'not_permitted',
    );
  });
});

describe('a passphrase', () => {
  async function createLoginFixture() {
    const { operator, createCaller, store, clock } = await createTestDaemon();
    const { recovery_code } = await operator('passphrase.change', { passphrase: 'caf\u00e9 au lait' });
    const { token } = await createCaller('guest')('passphrase.login', { passphrase: 'cafe\u0301 au lait' });
    return { operator, store, clock, token, recovery_code };
  }

  it('is exchanged for a token that expires after five minutes', async () => {
    const { operator, store, clock, token } = await createLoginFixture();
    const authenticator = new Authenticator({ store, clock }, undefined);
    expect(await authenticator.authenticateToken(token)).toMatchObject({ id: operator.id, role: 'operator' });
    clock.advance(5 * MINUTE);
    expect(await getRefusalCode(authenticator.authenticateToken(token))).toBe('unauthenticated');
  });

  it('is not stored in plain text, nor are its token and recovery code', async () => {
    const { store, token, recovery_code } = await createLoginFixture();
    const storedJson = JSON.stringify(
      await store.read((db) =>
        Promise.all(['principals', 'tokens', 'audit'].map((table) => db.selectFrom(table).selectAll().execute())),
      ),
    );
    for (const secret of ['au lait', token, recovery_code]) expect(storedJson).not.toContain(secret);
  });

  it('is limited to five failed attempts per minute, including parallel ones', async () => {
    const { operator, createCaller, clock } = await createTestDaemon();
    await operator('passphrase.change', { passphrase: 'the right one' });
    const login = (passphrase) => createCaller('guest')('passphrase.login', { passphrase });
    const codes = await Promise.all(Array.from({ length: 7 }, (_, index) => getRefusalCode(login(`wrong ${index}`))));
    expect(codes.filter((code) => code === 'rate_limited')).toHaveLength(2);
    expect(await getRefusalCode(login('the right one'))).toBe('rate_limited');
    clock.advance(MINUTE);
    expect(await login('the right one')).toHaveProperty('token');
  });

  it('is reset with a single-use recovery code', async () => {
    const { operator, createCaller } = await createTestDaemon();
    const guest = createCaller('guest');
    const { recovery_code } = await operator('passphrase.change', { passphrase: 'forgotten' });
    await guest('passphrase.reset', { recovery_code: ` ${recovery_code.toUpperCase()}`, passphrase: 'remembered' });
    expect(await getRefusalCode(guest('passphrase.reset', { recovery_code, passphrase: 'somebody else' }))).toBe(
      'unauthenticated',
    );
    expect(await getRefusalCode(guest('passphrase.login', { passphrase: 'forgotten' }))).toBe('unauthenticated');
    expect(await guest('passphrase.login', { passphrase: 'remembered' })).toHaveProperty('token');
  });
});

import { describe, expect, it } from 'vitest';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';

describe('tray decisions', () => {
  it('are refused to an agent without a terminal, regardless of its environment', async () => {
    const { json, baseDirectory, agent_token, operator_token, asOperator } = await createInProcessCliFixture();
    const { proposal_id: id } = await json(['allow', baseDirectory]);
    const decideArguments = ['op', 'tray.decide', JSON.stringify({ id, approve: true })];
    for (const [args, options] of [
      [['approve', id], {}],
      [['approve', id], { input: 'y\n', env: { HEED_TOKEN: operator_token } }],
      [['approve', id, '--token-stdin'], { input: agent_token }],
      [['template', 'approve', 'file'], {}],
      [decideArguments, {}],
      [decideArguments, { env: { HEED_TOKEN: operator_token } }],
    ]) {
      expect((await json(args, options)).code, args.join(' ')).toBe('not_permitted');
    }
    expect((await asOperator(['tray'])).stdout).toContain(`Let watches reach ${baseDirectory}`);
  });

  it('wake the agent that requested them', async () => {
    const { run, json, baseDirectory, asOperator } = await createInProcessCliFixture();
    const { proposal_id: id } = await json(['allow', baseDirectory]);
    await asOperator(['approve', id]);
    expect(await run(['wait'])).toMatchObject({ status: 0, stdout: expect.stringContaining('[decision] Approved') });
  });

  it('accept a passphrase once one is set', async () => {
    const { json, operator_token } = await createInProcessCliFixture();
    const { recovery_code } = await json(['passphrase', 'change'], { input: `${operator_token}\nfirst passphrase\n` });
    await json(['passphrase', 'reset'], { input: `${recovery_code}\nsecond passphrase\n` });
    expect((await json(['tray', '--token-stdin'], { input: 'first passphrase\n' })).code).toBe('unauthenticated');
    expect((await json(['tray', '--token-stdin'], { input: 'second passphrase\n' })).items).toEqual([]);
  });
});

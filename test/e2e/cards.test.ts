import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createInitializedCliFixture, createInProcessCliFixture } from '../support/cli-fixture.ts';
import { buildTemplateSource } from '../support/templates.ts';

const SCRIPT = 'await kv.set("checked", true);';
const JOB_FIELDS = { params: undefined, template: undefined, sinks: undefined };

/** A test of the home directory needs a daemon process, which has the fixture's `HOME`. */
async function createCardFixture(kind = 'template', createBaseFixture = createInProcessCliFixture) {
  const heed = await createBaseFixture();
  /** Submits a proposal as the agent. */
  const submitProposal = async (fields, script = SCRIPT) => {
    const [operation, input] =
      kind === 'job'
        ? ['flow.install', buildTemplateSource({ ...JOB_FIELDS, ...fields }, script)]
        : ['package.propose', { ...buildTemplateSource(fields, script), intent: 'a test' }];
    return (await heed.post(operation, input, heed.agent_token)).body.proposal_id;
  };
  return {
    ...heed,
    approveProposal: async (fields) => heed.asOperator(['approve', await submitProposal(fields)]),
    getProposalCard: async (fields, script) =>
      (await heed.asOperator(['tray', await submitProposal(fields, script)])).stdout,
  };
}

describe.each(['template', 'job'])("a %s's card", (kind) => {
  it('shows wider methods, lookback, missed and each_cap in the comparison', async () => {
    const { approveProposal, getProposalCard } = await createCardFixture(kind);
    const createFields = (version, method, lookback, catchUp) => ({
      version,
      net: { fetch: [{ host: 'a.example', methods: [method] }] },
      trigger: {
        schedule: { interval: '1h', hints: [{ module: 'ci', name: 'build', version: 1, lookback }], ...catchUp },
      },
    });
    await approveProposal(createFields(1, 'HEAD', '1h', { missed: 'skip' }));

    const card = await getProposalCard(createFields(2, 'GET', '7d', { missed: 'each', each_cap: 10 }));

    expect(card).toContain('net.fetch: a.example; by GET\n');
    expect(card).toContain(
      [
        'Beyond the approved version 1, it allows',
        '  net.fetch: GET on a.example',
        '  lookback of ci.build v1: 7d, was 1h',
        '  missed: each with each_cap 10, was skip\n\n',
      ].join('\n'),
    );
  });

  it('warns of a revoked version that is proposed again', async () => {
    const { approveProposal, getProposalCard, asOperator } = await createCardFixture(kind);
    await approveProposal({});
    await asOperator(['op', 'package.revoke', '{"package":"probe","version":1}']);
    const sameScriptWarning = 'Take care\n  It has the same script as probe, version 1, which was revoked.';

    expect(await getProposalCard({})).toContain('Take care\n  This version was revoked.');
    expect(await getProposalCard({ version: 2 })).toContain(sameScriptWarning);
    expect(await getProposalCard({ id: 'renamed' }, `\n  ${SCRIPT}\n`)).toContain(sameScriptWarning);
    expect(await getProposalCard({ version: 3 }, '// edited')).toContain('Take care\n  probe, version 1 was revoked.');
    expect(await getProposalCard({ id: 'unrelated' }, '// unrelated')).toMatch(/^(?!.*Take care).*Code hash/s);
  });

  it('warns of a static grant that includes the home directory', async () => {
    const { getProposalCard, project } = await createCardFixture(kind, createInitializedCliFixture);

    for (const fields of [{ fs: { read: ['/'] } }, { fs: { write: ['~'] } }, { git: { read: [`${project}/..`] } }])
      expect(await getProposalCard(fields)).toContain('includes the whole home directory');
    expect(await getProposalCard({ fs: { read: [project] } })).toMatch(/^(?!.*Take care).*Code hash/s);
  });
});

it("warns of a parameter's root that includes the home directory, also through a symbolic link", async () => {
  const { getProposalCard, project, env } = await createCardFixture('template', createInitializedCliFixture);
  const link = join(project, 'link');
  symlinkSync('/', link);

  for (const root of ['/', dirname(env.HOME), link]) {
    const card = await getProposalCard({
      params: { path: { type: 'path', under: [root] } },
      fs: { read: ['$params.path'] },
    });
    expect(card).toContain(`Take care\n  ${root} includes the whole home directory`);
  }
});

it('reports a root that is under an approved root but is a symbolic link to another directory', async () => {
  const { approveProposal, getProposalCard, project } = await createCardFixture();
  const link = join(project, 'link');
  symlinkSync(dirname(project), link);
  await approveProposal({ fs: { read: [project] } });

  expect(await getProposalCard({ version: 2, fs: { read: [link] } })).toContain(`fs.read: all of ${link}`);
});

import { describe, expect, it } from 'vitest';
import { buildDraft, buildStep } from '../../../test/support/bundles.ts';
import { validateBundle } from './validate.ts';

function listIssues(document) {
  try {
    validateBundle(document, 0);
    return [];
  } catch (error) {
    return error.detail.faults;
  }
}

const listIssuePaths = (document) => listIssues(document).map((issue) => issue.path);

describe('validation', () => {
  it('derives omitted fields, and defaults to personal and manual', () => {
    const { flow, steps } = validateBundle(
      { flow: { title: 'Café: next!', version: '0.1.0', summary: 's' }, steps: [buildStep('a')] },
      0,
    );
    expect(flow).toMatchObject({
      flow_id: 'flow_cafe_next',
      scope: 'personal',
      steps: ['flow_cafe_next#1'],
      tags: [],
      vault_mirror_path: null,
      truncated: false,
    });
    expect(steps).toMatchObject([
      { schema: 'knowtation.flow_step/v0', ordinal: 1, automatable: 'manual', requires: [] },
    ]);
  });

  it('reports all issues at once, each with its path', () => {
    const steps = [
      buildStep('a', {
        trigger: undefined,
        when_not_to_run: ' ',
        ordinal: 2,
        inputs: [{ name: 'x', from: 'flow_release#2.outputs.y' }],
      }),
      {
        ...buildStep('b', { step_id: 'flow_other#2', outputs: [{ name: 'y', type: 't' }], triger: 'x' }),
        verification: undefined,
        output_shape: null,
      },
      buildStep('c', {
        inputs: [{ name: 'x', from: 'flow.inputs.none' }],
        verification: { kind: 'test_pass', check: { path: { from: 'flow_release#2.outputs.z' } } },
      }),
    ];
    expect(listIssuePaths(buildDraft({ version: 1, scope: 'team' }, steps)).toSorted()).toEqual([
      'flow.scope',
      'flow.version',
      'steps[0].inputs[0].from',
      'steps[0].ordinal',
      'steps[0].trigger',
      'steps[0].when_not_to_run',
      'steps[1].output_shape',
      'steps[1].step_id',
      'steps[1].triger',
      'steps[1].verification',
      'steps[2].inputs[0].from',
      'steps[2].verification.check',
      'steps[2].verification.check.path.from',
    ]);
  });

  it.each([null, [], 'text', {}, { flow: 1, steps: 2 }, { flow: {}, steps: [null] }])('refuses %j', (document) => {
    expect(listIssues(document).length).toBeGreaterThan(0);
  });

  it.each([
    '/etc/x.md',
    '../x.md',
    'a/../../x.md',
    '~/x.md',
    '.git/x.md',
    '.claude/commands/x.md',
    'CLAUDE.md',
    'docs/AGENTS.md',
    'x.sh',
  ])('refuses the mirror path %s', (vault_mirror_path) => {
    expect(listIssuePaths(buildDraft({ vault_mirror_path }))).toEqual(['flow.vault_mirror_path']);
  });

  const randomText = 'q7Zk2Lm9Xw4Rt8Bn3Vc6Hj1Fd5Gs0Py7Ua2E';
  const buildDraftWithInstruction = (instruction) => buildDraft({}, [buildStep('a', { instruction })]);

  it.each([
    `ghp_${randomText}`,
    `sk-ant-api03-${randomText}`,
    `AKIA${'Q7ZK'.repeat(4)}`,
    `Authorization: Bearer ${randomText}`,
    `postgres://app:${randomText}@db/app`,
    `API_KEY="${randomText}"`,
    '-----BEGIN RSA PRIVATE KEY-----',
  ])('refuses a secret without echoing it (%#)', (secret) => {
    expect(listIssues(buildDraftWithInstruction(`use ${secret} here`))).toEqual([
      { path: 'steps[0].instruction', message: expect.not.stringContaining(secret) },
    ]);
  });

  it.each([
    `commit ${'3f2a'.repeat(10)} and sha256:${'9c1e'.repeat(16)}`,
    'Authorization: Bearer $GITHUB_TOKEN',
    `ghp_${'x'.repeat(36)}`,
    'token=<your-token>',
    'api_key: YOUR_API_KEY_2_GOES_HERE',
    'postgres://user:password@host/db or https://u:${PASS}@host',
    'the task-runner-configuration-for-everything',
    'sk-learn-is-a-library-for-python',
    'id 123e4567-e89b-12d3-a456-426614174000',
  ])('does not detect a secret in %s', (text) => {
    expect(listIssues(buildDraftWithInstruction(text))).toEqual([]);
  });
});

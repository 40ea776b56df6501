// Seeds a run that waits for the sign-off of a real change, which has a passing test command and a skipped test.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildProcedure } from '../wide/seed.js';
import { addProject, runGit } from './workspace.js';

const buildRefundSource = (body) => `export function computeRefund(order) {\n${body}\n}\n`;
const buildTestSource = (declaration) => `import { computeRefund } from './refund.js';

it('refunds the price', () => expect(computeRefund({ price: 20, fee: 0 })).toBe(20));
${declaration}('refunds the fee', () => expect(computeRefund({ price: 20, fee: 1 })).toBe(21));
`;

const STEP_VERIFICATIONS = {
  'Run the tests': { kind: 'test_pass', check: { command: ['npm', 'test'] } },
  'Get a review': { kind: 'human_review', check: { patch: true } },
};

export async function seedReview(daemon) {
  const { root, call, vault_id } = await addProject(daemon, 'payments');
  function commitFiles(message, files) {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(root, name), text);
    runGit(root, 'add', '.');
    runGit(root, 'commit', `--message=${message}`);
  }
  commitFiles('Add refunds', {
    'refund.js': buildRefundSource('  return order.price + order.fee;'),
    'refund.test.js': buildTestSource('it'),
  });
  runGit(root, 'checkout', '-b', 'refunds');

  const { flow, steps } = buildProcedure('flow_small_fix');
  const { proposal_id } = await daemon.operator('procedure.propose', {
    vault_id,
    intent: 'A shorter procedure for small fixes',
    flow: { ...flow, title: 'Make a small fix' },
    steps: Object.entries(STEP_VERIFICATIONS).map(([owned_job, verification], index) => ({
      ...steps[index],
      owned_job,
      verification: { ...steps[index].verification, ...verification, evidence_required: true },
    })),
  });
  await daemon.operator('tray.decide', { id: proposal_id, approve: true });

  const { run_id } = (await call('run.start', { flow_id: 'flow_small_fix', worktree: root })).run;
  commitFiles('Keep the fee', {
    'refund.js': buildRefundSource('  // The payment provider keeps its fee.\n  return order.price;'),
    'refund.test.js': buildTestSource('it.skip'),
    'CHANGELOG.md': '- A refund no longer includes the fee.\n',
  });
  await call('run.verify', { run_id, exit_code: 0 });
  await call('run.advance', { run_id, to_status: 'done', reason: 'The fee is no longer refunded.' });
  return { vault_id, run_id };
}

// The operations on procedures, runs and capture. See operations.js for the form of an entry.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSuggestion, buildUniqueProcedure, createCandidate, createProposal, startRun } from './fixtures.js';
import { generateName } from './seed.js';

const intent = 'To time it.';

function createChangedRepository(parentDirectory) {
  const cwd = mkdtempSync(join(parentDirectory, 'repository-'));
  const identity = ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com'];
  execFileSync('git', ['init', '--quiet'], { cwd });
  execFileSync('git', [...identity, 'commit', '--quiet', '--allow-empty', '--message', 'base'], { cwd });
  writeFileSync(join(cwd, 'change.txt'), 'a new line\n'.repeat(100));
  return cwd;
}

export const buildProcedureCalls = (store) => {
  const { agent, operator } = store;
  const [shortProcedure, longProcedure] = [{ flow_id: 'flow_short' }, { flow_id: 'flow_long' }];
  return {
    'procedure.list': () => [agent, {}, 'flows'],
    'procedure.list by a common word': () => [agent, { q: 'review' }, 'flows'],
    'procedure.list by a rare word and a common one': () => [agent, { q: 'tested review' }, 'flows'],
    'procedure.list by two common words': () => [operator, { q: 'review the', include_hidden: true }],
    'procedure.list in an unused scope': () => [operator, { scope: 'org' }],
    'procedure.wait': () => [agent, { timeout_ms: 0 }, 'revision'],
    'procedure.get': () => [agent, longProcedure, 'steps'],
    'procedure.versions': () => [agent, longProcedure, 'versions'],
    'procedure.diff': () => [agent, { ...longProcedure, from: '1.0.0' }, 'changes'],
    'procedure.export': () => [agent, longProcedure, 'steps'],
    'procedure.project': () => [agent, { ...longProcedure, harness: 'cursor_skill' }, 'projection'],
    'procedure.source': () => [agent, longProcedure, 'state_id'],
    'procedure.validate': () => [agent, { text: JSON.stringify(buildUniqueProcedure()) }, 'bundle'],
    'procedure.convert': () => [agent, { name: 'new.json', text: JSON.stringify(buildUniqueProcedure()) }, 'bundle'],
    'procedure.propose': () => [operator, { ...buildUniqueProcedure(), intent }],
    'procedure.import': () => [operator, buildUniqueProcedure()],
    'procedure.deprecate': () => [operator, { ...shortProcedure, version: '1.0.3', intent }],
    'procedure.delete': () => [operator, { ...shortProcedure, intent }],
    'procedure.shared': () => [agent, {}, 'procedures'],
    'procedure.sync': () => [
      operator,
      { files: [{ name: 'new.json', document: buildUniqueProcedure() }] },
      'proposal_id',
    ],
    'procedure.starters': () => [agent, {}],
    'procedure.mirrors': () => [agent, {}],
    'tray.list': () => [operator, { limit: 10 }, 'items'],
    'tray.count': () => [operator, {}, 'count'],
    'tray.get': async () => [operator, { id: (await operator('tray.list', { limit: 1 })).items[0].id }, 'item'],
    'tray.decide': async () => [operator, { id: await createProposal(store), approve: true }],

    'run.start': () => [agent, longProcedure, 'next'],
    'run.get': () => [agent, { run_id: store.openRunId }, 'next'],
    'run.list': () => [agent, {}, 'runs'],
    'run.list open in a worktree': () => [
      agent,
      { open: true, mine: true, worktree: store.project, limit: 10 },
      'runs',
    ],
    'run.list of a new session': () => [agent, { open: true, mine: true, session: generateName() }],
    'run.list with labels': () => [operator, { with_labels: true, refresh: false }, 'labels'],
    'run.review': () => [operator, { run_id: store.openRunId }, 'steps'],
    'run.diff': async () => {
      const { run_id } = await startRun(store, {
        flow_id: 'flow_tested',
        worktree: createChangedRepository(store.project),
      });
      return [operator, { run_id, revision: (await operator('run.review', { run_id })).revision }, 'files'];
    },
    'run.report': () => [agent, { run_id: store.doneRunId }],
    'run.history': () => [agent, { run_id: store.doneRunId }, 'entries'],
    'run.advance': async () => [operator, { ...(await startRun(store, longProcedure)), to_status: 'done' }, 'next'],
    'run.verify': async () => [agent, { ...(await startRun(store, { flow_id: 'flow_tested' })), exit_code: 0 }, 'next'],
    'run.abandon': async () => [agent, { ...(await startRun(store, longProcedure)), reason: 'Dropped' }],
    'run.migrate': async () => [agent, await startRun(store, { ...longProcedure, flow_version: '1.0.0' }), 'next'],

    'capture.observe': () => [agent, { session: generateName(), sequence: Array.from({ length: 20 }, generateName) }],
    'capture.extract': () => [agent, buildSuggestion(), 'candidates'],
    'capture.extract with words that every procedure has': () => [
      agent,
      { ...buildSuggestion(), outline: ['Review the service', generateName(), generateName(), generateName()] },
      'candidates',
    ],
    'capture.preferences': () => [operator, { session_extraction: true }],
    'capture.describe': async () => [agent, { ...(await createCandidate(store)), title: generateName() }],
    'capture.list': () => [operator, { limit: 10 }, 'candidates'],
    'capture.promote': async () => [operator, { ...(await createCandidate(store)), scope: 'personal' }],
    'capture.merge': async () => [operator, { ...(await createCandidate(store)), ...shortProcedure }],
    'capture.reject': async () => [operator, await createCandidate(store)],
  };
};

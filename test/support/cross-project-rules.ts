// For each operation that takes a path or a worktree: requests that name another project's.
import { join } from 'node:path';
import { buildTemplateSource } from './templates.ts';

export const VAULT_FIELDS = ['vault_id', 'vaults'];

/** Request fields that hold a path, directly or inside. */
export const PATH_FIELDS = [
  'evidence_ref',
  'inputs',
  'log',
  'manifest',
  'outputs',
  'params',
  'project',
  'root',
  'roots',
  'to',
  'worktree',
  'worktrees',
];

const createRefusedRule = (buildRequests) => ({ isRefused: true, buildRequests });
/** The operation only stores or compares the path, so it may succeed, but it must not read or grant anything. */
const createNoAccessRule = (buildRequests) => ({ isRefused: false, buildRequests });

const listFiles = ({ secretFile, logFile, worktreeFile }) => [secretFile, logFile, worktreeFile];
const listWatchParams = (other) => [
  ...listFiles(other).flatMap((path) => [
    ['file', { path, until: 'matches', text: '.' }],
    ['reader', { path }],
  ]),
  ['git', { repo: other.path }],
];
const buildReaderSource = (id, { path }, fields = {}) => buildTemplateSource({ id, fs: { read: [path] }, ...fields });

/** `other` is the other project. `own` has the caller's runs, each at the step that takes a path. */
export const CROSS_PROJECT_RULES = {
  'flow.instantiate': createRefusedRule((other) =>
    listWatchParams(other).map(([template, params]) => ({ template, version: 1, params, expires_in: '1h' })),
  ),
  'flow.dry_run': createRefusedRule((other) =>
    listWatchParams(other).map(([flow_id, params]) => ({ flow_id, params })),
  ),
  'flow.install': createRefusedRule((other) => [
    buildReaderSource('job', other, { sinks: undefined, params: undefined, template: undefined }),
  ]),
  'package.register': createRefusedRule((other) => [buildReaderSource('registered', other)]),
  'package.propose': createNoAccessRule((other) => [{ ...buildReaderSource('proposed', other), intent: 'a test' }]),

  'run.start': createRefusedRule((other) => [
    { flow_id: 'flow_tests', worktree: other.path },
    { flow_id: 'flow_input_path', inputs: { path: '.env' }, worktree: other.path },
    { flow_id: 'flow_tests', worktree: join(other.worktreeFile, '..') },
    ...listFiles(other).flatMap((path) => [
      { flow_id: 'flow_input_path', inputs: { path } },
      { flow_id: 'flow_input_watch', inputs: { path } },
    ]),
  ]),
  'run.advance': createRefusedRule((other, own) => [
    ...[...listFiles(other).map((path) => `file:${path}`), `git:${other.path}@HEAD`].map((evidence_ref) => ({
      run_id: own.evidenceRunId,
      to_status: 'done',
      evidence_ref,
    })),
    { run_id: own.outputRunId, to_status: 'done' },
  ]),
  'run.verify': createNoAccessRule((other, own) => [
    { run_id: own.testRunId, exit_code: 0, outputs: { path: other.secretFile } },
  ]),
  'run.list': createNoAccessRule((other) => [{ worktree: other.path }]),
  'session.open': createNoAccessRule((other) => [{ session: 'outsider', worktree: other.path }]),
  'inbox.wait': createNoAccessRule((other) => [{ timeout_ms: 0, consumer: 'command', worktrees: [other.path] }]),
  'inbox.reserve': createNoAccessRule((other) => [{ seqs: [1], lease_ms: 1, worktrees: [other.path] }]),
  'inbox.release': createNoAccessRule((other) => [{ seqs: [1], reserved_until: 1, worktrees: [other.path] }]),
  'inbox.ack': createNoAccessRule((other) => [{ seqs: [1], worktrees: [other.path] }]),
  'command.start': createNoAccessRule((other) => [
    { name: 'build', run: 'first', log: other.logFile, worktree: other.path, directory: other.path },
  ]),
  'command.resolve': createNoAccessRule((other) => [{ name: 'build', worktree: other.path }]),
  'command.list': createNoAccessRule((other) => [{ name: 'build', worktree: other.path }]),
  'command.flush': createNoAccessRule((other) => [{ log: other.logFile }]),

  'bounds.card': createNoAccessRule((other) => [{ roots: [other.path] }, { project: other.path }]),
  'bounds.allow': createNoAccessRule((other) => [{ roots: [other.path] }]),
  'bounds.remove': createRefusedRule((other) => [{ roots: [other.allowedDirectory] }]),
  'project.init': createRefusedRule((other) => [{ project: other.path }]),
  'project.move': createRefusedRule((other) => [{ from: other.path, to: other.allowedDirectory }]),
  'harness.check': createRefusedRule((other) => [{ project: other.path }]),
  'project.remove': createRefusedRule((other) => [{ project: other.path }]),
  'vault.add': createRefusedRule((other) => [{ vault_id: 'added', root: other.path }]),
};

// The roles that may call each operation, written from docs/security.md and the contracts. This file must not import
// the operation declarations.
import { buildDraft } from './bundles.ts';
import { buildTemplateSource } from './templates.ts';

const OPERATOR = ['operator'];
const AGENT = ['agent'];
const CORE = ['core'];
const PERSON_ROLES = [...OPERATOR, 'editor', 'viewer'];
const VAULT_ROLES = [...PERSON_ROLES, ...AGENT];
const PRINCIPAL_ROLES = [...VAULT_ROLES, ...CORE];
export const ROLES = [...PRINCIPAL_ROLES, 'guest'];

/** A call that may succeed. `request` builds a valid request from the seeded fixture. */
const createRule = (roles, request = (_fixture) => ({})) => ({ roles, request });
/** A call that references a seeded resource, and must be rejected for a caller who cannot read that resource. */
const createSubjectRuleFactory = (subject) => (roles, request) => ({ roles, request, subject });
const createWorkRule = createSubjectRuleFactory('work');
const createAgentRule = createSubjectRuleFactory('agent');

const intent = 'a test';
const session = 'conversation';
const passphrase = 'long enough';
const command = { name: 'build', run: 'first' };
const job = buildTemplateSource({ id: 'job', sinks: undefined, params: undefined, template: undefined });
const unrelatedDraft = buildDraft({ flow_id: 'flow_stranger', scope: 'personal' });

const createProcedureRequestBuilder =
  (overrides = {}) =>
  ({ flow_id }) => ({ flow_id, ...overrides });
const createRunRequestBuilder =
  (overrides = {}) =>
  ({ run_id }) => ({ run_id, ...overrides });
const createCandidateRequestBuilder =
  (overrides = {}) =>
  ({ candidate_id }) => ({ candidate_id, ...overrides });
const buildWatchRequest = ({ watch_id }) => ({ flow_id: watch_id });
const buildAgentRequest = ({ agent_id }) => ({ agent_id });

/** In call order. Destructive operations come last, so that earlier calls still have data that could leak. */
export const OPERATION_ACCESS_RULES = {
  whoami: createRule(PRINCIPAL_ROLES),
  'operation.list': createRule(PRINCIPAL_ROLES),
  'audit.list': createRule(PERSON_ROLES),
  'principal.list': createRule(PERSON_ROLES),
  'changes.wait': createRule(PERSON_ROLES, () => ({ timeout_ms: 0 })),
  'daemon.statistics': createRule([...OPERATOR, 'viewer', ...CORE]),
  'tray.list': createRule(PERSON_ROLES),
  'tray.get': createWorkRule(PERSON_ROLES, ({ proposal_id }) => ({ id: proposal_id })),
  'tray.count': createRule(PERSON_ROLES),
  'vault.list': createRule(VAULT_ROLES),
  'gate.list': createRule(VAULT_ROLES),
  'credential.list': createRule(VAULT_ROLES),
  'notify.status': createRule(VAULT_ROLES),
  'bounds.card': createRule(PRINCIPAL_ROLES),
  'bounds.list': createRule(VAULT_ROLES),
  'project.list': createRule(VAULT_ROLES),
  'package.upgrade_status': createRule(ROLES),

  'procedure.list': createRule(VAULT_ROLES),
  'procedure.wait': createRule(VAULT_ROLES, () => ({ timeout_ms: 0 })),
  'procedure.shared': createRule(VAULT_ROLES, () => ({ with_bundles: true })),
  'procedure.starters': createRule(VAULT_ROLES),
  'procedure.mirrors': createRule(VAULT_ROLES),
  'procedure.get': createWorkRule(VAULT_ROLES, createProcedureRequestBuilder()),
  'procedure.versions': createWorkRule(VAULT_ROLES, createProcedureRequestBuilder()),
  'procedure.diff': createWorkRule(VAULT_ROLES, createProcedureRequestBuilder({ from: '1.0.0' })),
  'procedure.export': createWorkRule(VAULT_ROLES, createProcedureRequestBuilder()),
  'procedure.project': createWorkRule(VAULT_ROLES, createProcedureRequestBuilder({ harness: 'agent_bundle' })),
  'procedure.source': createWorkRule(VAULT_ROLES, createProcedureRequestBuilder()),
  'procedure.validate': createRule(VAULT_ROLES, ({ conflictingDraft }) => ({ text: JSON.stringify(conflictingDraft) })),
  'procedure.convert': createRule(VAULT_ROLES, () => ({ name: 'a.json', text: JSON.stringify(unrelatedDraft) })),
  'procedure.sync': createRule(VAULT_ROLES, ({ conflictingDraft }) => ({
    files: [{ name: 'rival.json', document: conflictingDraft }],
  })),
  'procedure.import': createRule(VAULT_ROLES, () => unrelatedDraft),
  'procedure.propose': createWorkRule(VAULT_ROLES, ({ conflictingDraft, state_id }) => ({
    ...conflictingDraft,
    base_state_id: state_id,
    intent,
  })),
  'procedure.deprecate': createWorkRule(VAULT_ROLES, createProcedureRequestBuilder({ version: '1.0.0', intent })),
  'procedure.delete': createWorkRule(VAULT_ROLES, createProcedureRequestBuilder({ intent })),

  'run.list': createRule(VAULT_ROLES),
  'run.get': createWorkRule(VAULT_ROLES, createRunRequestBuilder()),
  'run.review': createWorkRule(PERSON_ROLES, createRunRequestBuilder()),
  'run.diff': createWorkRule(PERSON_ROLES, createRunRequestBuilder({ revision: 'unknown' })),
  'run.history': createWorkRule(VAULT_ROLES, createRunRequestBuilder()),
  'run.report': createWorkRule(VAULT_ROLES, createRunRequestBuilder()),
  'run.start': createWorkRule(VAULT_ROLES, createProcedureRequestBuilder()),
  'run.verify': createWorkRule(VAULT_ROLES, createRunRequestBuilder()),
  'run.advance': createWorkRule(VAULT_ROLES, createRunRequestBuilder({ to_status: 'blocked', reason: intent })),
  'run.migrate': createWorkRule(VAULT_ROLES, createRunRequestBuilder()),
  'run.abandon': createWorkRule(VAULT_ROLES, createRunRequestBuilder({ reason: intent })),

  'capture.list': createRule(VAULT_ROLES, () => ({ all: true })),
  'capture.observe': createRule(AGENT, () => ({ session })),
  'capture.extract': createRule(AGENT, () => ({ session, title: 'Release' })),
  'capture.preferences': createRule(PERSON_ROLES),
  'capture.describe': createWorkRule(VAULT_ROLES, createCandidateRequestBuilder({ outline: ['a step'] })),
  'capture.promote': createWorkRule(PERSON_ROLES, createCandidateRequestBuilder({ scope: 'personal' })),
  'capture.merge': createWorkRule(PERSON_ROLES, ({ candidate_id, flow_id }) => ({ candidate_id, flow_id })),
  'capture.reject': createWorkRule(PERSON_ROLES, createCandidateRequestBuilder()),

  'flow.list': createRule(PRINCIPAL_ROLES, buildAgentRequest),
  'flow.health': createRule(PRINCIPAL_ROLES, buildAgentRequest),
  'flow.search': createRule(PERSON_ROLES),
  'overview.problems': createRule(PERSON_ROLES),
  'overview.conversations': createRule(PERSON_ROLES),
  'overview.timeline': createRule(PERSON_ROLES),
  'overview.dismiss_wait': createAgentRule([...OPERATOR, 'editor'], buildWatchRequest),
  'overview.dismiss_notices': createAgentRule([...OPERATOR, 'editor'], ({ agent_id }) => ({ agent_id, last_seq: 1 })),
  'flow.recent': createRule(PRINCIPAL_ROLES, ({ watch_id }) => ({ flow_ids: [watch_id] })),
  'flow.instance.live': createRule(CORE),
  'flow.get': createAgentRule(PRINCIPAL_ROLES, buildWatchRequest),
  'flow.history': createAgentRule(PRINCIPAL_ROLES, buildWatchRequest),
  'flow.dry_run': createAgentRule([...OPERATOR, ...AGENT], buildWatchRequest),
  'flow.check': createAgentRule(OPERATOR, buildWatchRequest),
  'inbox.list': createAgentRule(PERSON_ROLES, buildAgentRequest),
  'inbox.wait': createRule(VAULT_ROLES, () => ({ session, timeout_ms: 0 })),
  'inbox.reserve': createRule(VAULT_ROLES, ({ seqs }) => ({ seqs, session, lease_ms: 1 })),
  'inbox.release': createRule(VAULT_ROLES, ({ seqs }) => ({ seqs, session, reserved_until: 1 })),
  'inbox.hold': createRule(AGENT, () => ({ session, hold_id: 'hold', duration_ms: 0 })),
  'inbox.ack': createRule(VAULT_ROLES, ({ seqs }) => ({ seqs, session })),
  'session.open': createRule(AGENT, ({ worktree }) => ({ session, worktree })),
  'session.claim': createRule(AGENT, ({ watch_id }) => ({ session, flow_ids: [watch_id] })),
  'session.stop': createRule(AGENT, () => ({ session })),
  'session.list': createRule(AGENT, () => ({})),
  'session.outlook': createRule(AGENT, () => ({ session })),
  'task.create': createAgentRule(AGENT, ({ watch_id }) => ({ flow_id: watch_id, incarnation: 1 })),
  'task.get': createRule(AGENT, () => ({ task_id: 'task' })),
  'task.cancel': createRule(AGENT, () => ({ task_id: 'task' })),
  'session.close': createRule(AGENT, () => ({ session })),

  events_get: createRule(PRINCIPAL_ROLES, () => ({ event_key: 'key', event_name: 'instance_created' })),
  'event.publish': createRule([...OPERATOR, ...CORE, ...AGENT], () => ({ events: [] })),
  'command.start': createRule(AGENT, () => ({ ...command, log: '/log' })),
  'command.finish': createRule(AGENT, () => ({ ...command, status: 0, signal: null, tail: '' })),
  'command.flush': createRule(AGENT, () => ({ log: '/log' })),
  'command.hold': createRule(AGENT, () => command),
  'command.resolve': createRule(AGENT, () => ({ name: command.name })),
  'command.list': createRule(VAULT_ROLES),
  'command.get': createAgentRule(VAULT_ROLES, ({ agent_id }) => ({ agent_id, run: command.run })),
  'command.log': createAgentRule(PERSON_ROLES, ({ agent_id }) => ({ agent_id, run: command.run })),
  'command.kill': createAgentRule([...OPERATOR, ...AGENT], ({ agent_id }) => ({ agent_id, run: command.run })),
  'hook.gitlab': createRule(ROLES, () => ({
    event: 'Push Hook',
    delivery: '1',
    token: '',
    timestamp: '',
    signature: '',
    body: '{}',
  })),
  'hook.github': createRule(ROLES, () => ({ event: 'ping', delivery: '1', signature: '', body: '{}' })),

  'package.list': createRule(PRINCIPAL_ROLES),
  'package.get': createRule(CORE, () => ({ package: 'probe' })),
  'package.versions': createRule(PERSON_ROLES),
  'package.card': createRule(PERSON_ROLES, () => ({ package: 'probe' })),
  'package.register': createRule([...OPERATOR, ...CORE], () => buildTemplateSource({ id: 'registered' })),
  'package.propose': createRule(AGENT, () => ({ ...buildTemplateSource({ id: 'proposed' }), intent })),
  'package.approve': createRule(OPERATOR, () => ({ package: 'registered', version: 1, code_hash: 'another' })),
  'flow.install': createRule([...OPERATOR, ...AGENT], () => job),
  'flow.instance.ensure': createRule([...OPERATOR, ...CORE], ({ agent_id }) => ({
    package: 'job',
    version: 1,
    agent_id,
  })),
  'flow.instance.remove': createRule([...OPERATOR, ...CORE], ({ agent_id }) => ({ package: 'job', agent_id })),

  'project.init': createRule(OPERATOR, ({ worktree }) => ({ project: worktree })),
  'bounds.allow': createRule([...OPERATOR, ...AGENT]),
  'bounds.remove': createRule(OPERATOR),
  'project.move': createRule(OPERATOR, () => ({ from: '/no/such/project', to: '/' })),
  'harness.check': createRule(OPERATOR, () => ({ project: '/no/such/project' })),
  'project.remove': createRule(OPERATOR, () => ({ project: '/no/such/project' })),
  'vault.add': createRule(OPERATOR, () => ({ vault_id: 'added' })),
  'vault.allow': createRule([...OPERATOR, ...AGENT], () => ({ tools: ['make'] })),
  'vault.disallow': createRule(OPERATOR, () => ({ tools: ['make'] })),
  'vault.policy': createRule(OPERATOR),
  'gate.set': createRule(OPERATOR, () => ({ gate: 'capture', open: true })),
  'credential.set': createRule(OPERATOR, () => ({ name: 'github', secret: passphrase })),
  'credential.remove': createRule(OPERATOR, () => ({ name: 'github' })),
  'notify.set': createRule(OPERATOR),
  'principal.add': createRule(OPERATOR, () => ({ name: 'added', role: 'core' })),
  'passphrase.login': createRule(ROLES, () => ({ passphrase })),
  'passphrase.reset': createRule(ROLES, () => ({ recovery_code: 'wrong', passphrase })),
  'passphrase.change': createRule(PERSON_ROLES, () => ({ passphrase })),
  'hub.sign_in': createRule(ROLES, () => ({ secret: passphrase })),
  'hub.sign_out': createRule(PERSON_ROLES),

  'tray.decide': createWorkRule(PERSON_ROLES, ({ proposal_id }) => ({ id: proposal_id, approve: true })),
  'flow.instantiate': createAgentRule([...OPERATOR, ...AGENT], ({ agent_id }) => ({
    template: 'probe',
    version: 1,
    params: { word: 'other' },
    expires_in: '1h',
    agent_id,
  })),
  'flow.disable': createAgentRule([...OPERATOR, ...AGENT], buildWatchRequest),
  'flow.enable': createAgentRule([...OPERATOR, ...AGENT], buildWatchRequest),
  'flow.instance.end': createAgentRule([...OPERATOR, ...AGENT], buildWatchRequest),
  'token.rotate': createAgentRule(PERSON_ROLES, ({ agent_id }) => ({ principal_id: agent_id })),
  'token.revoke': createAgentRule(PERSON_ROLES, ({ agent_id, token_id }) => ({ principal_id: agent_id, token_id })),
  'token.issue': createRule(OPERATOR, ({ agent_id }) => ({ principal_id: agent_id })),
  'principal.remove': createAgentRule(OPERATOR, ({ agent_id }) => ({ principal_id: agent_id })),
  'package.revoke': createRule(OPERATOR, () => ({ package: 'probe', version: 1 })),
};

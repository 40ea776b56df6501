// The command lines to time. See commands.js for the form of an entry.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { approvePackage } from '../daemon.js';
import {
  buildUniqueProcedure,
  createCandidate,
  createDirectory,
  createFile,
  createMovedProject,
  createProject,
  createProposal,
  createWatch,
  startAdvancedRun,
  startRun,
} from './fixtures.js';
import { buildPackageSource, buildTemplateSource, generateName } from './seed.js';

const AS_OPERATOR = { asOperator: true };
const INTENT_ARGS = ['--intent', 'To time it.'];
const REASON_ARGS = ['--reason', 'To time it.'];

export function buildWatchCommands(store) {
  const { operator, heed, liveWatchId } = store;
  const createWatchId = async () => (await createWatch(store)).flow_id;
  const startCommand = (...args) => {
    const name = generateName();
    heed('exec', '--name', name, ...args);
    return name;
  };
  const createPackageDirectory = ({ manifest, script } = buildTemplateSource(generateName())) => {
    const directory = createDirectory(store);
    writeFileSync(join(directory, 'manifest.json'), manifest);
    writeFileSync(join(directory, 'script.js'), script);
    return directory;
  };
  const sinks = [{ agent: store.otherAgentId, digest_max: 'wake' }];
  return {
    'watch file': () => [/Watching/, [generateName()]],
    'watch list': () => [/timed/],
    'watch list --all': () => [/seeded/],
    'watch show': () => [/timed/, [liveWatchId]],
    'watch dry-run': () => [/Dry run/, [liveWatchId]],
    'watch check': () => [/succeeded/, [liveWatchId], AS_OPERATOR],
    'watch end': async () => [/Ended/, [await createWatchId()]],
    'watch disable': async () => [/is disabled/, [await createWatchId()]],
    'watch enable': () => [/is enabled/, [liveWatchId]],
    wait: async () => [/Something happened/, [await createWatchId()]],
    inbox: () => [/\S/],
    'inbox --all': () => [/Something happened/],
    'session list': () => [/working/],
    'emit tick': () => [/Published/, ['--module', 'bench'], AS_OPERATOR],
    'exec --wait': () => [/status 0/, ['--name', generateName(), '--', 'true']],
    'ps --all': () => [/run_/],
    logs: () => [/printed/, [startCommand('--wait', '--', 'echo', 'printed')]],
    kill: () => [/killed/, [startCommand('--', 'sleep', '60')]],

    'template list': () => [/seeded/],
    'template show seeded': () => [/Delivers a notice/, [], AS_OPERATOR],
    'template propose': () => [/heed approve/, [createPackageDirectory(), ...INTENT_ARGS]],
    'template register': () => [/Registered/, [createPackageDirectory()], AS_OPERATOR],
    'template install': () => [
      /Installed/,
      [createPackageDirectory(buildPackageSource(generateName(), { sinks }))],
      AS_OPERATOR,
    ],
    'template approve': async () => {
      const { package: name } = await operator('package.register', buildTemplateSource(generateName()));
      return [/Approved/, [name], AS_OPERATOR];
    },
    'template revoke': async () => {
      const { package: name } = await approvePackage(operator, buildTemplateSource(generateName()));
      return [/Revoked/, [name, '1'], AS_OPERATOR];
    },
  };
}

export function buildProcedureCommands(store) {
  const { openRunId, doneRunId } = store;
  const startRunId = async (procedureRef) => (await startRun(store, procedureRef)).run_id;
  const createCandidateId = async () => (await createCandidate(store)).candidate_id;
  const createRunbook = () => createFile(store, '.md', '# Runbook\n\n1. Build it.\n2. Ship it.\n');
  return {
    'flow list': () => [/flow_long/],
    'flow list review': () => [/flow_long/],
    'flow get flow_long': () => [/Part 100/],
    'flow versions flow_long': () => [/1\.0\.19/],
    'flow diff flow_long 1.0.0': () => [/Edition 19/],
    'flow export flow_long': () => [/Part 100/],
    'flow project flow_long --harness skill': () => [/Part 100/],
    'flow project --all --check': () => [/missing/, [], { mayFail: true }],
    'flow sync': () => [/Nothing is new/],
    'flow policy': () => [/policy/, [], AS_OPERATOR],
    'flow propose': () => [
      /heed approve/,
      [createFile(store, '.json', JSON.stringify(buildUniqueProcedure()))],
      AS_OPERATOR,
    ],
    'flow import': () => [/2 steps/, [createRunbook()], AS_OPERATOR],
    'flow deprecate flow_short 1.0.4': () => [/heed approve/, INTENT_ARGS, AS_OPERATOR],
    'flow delete flow_short': () => [/heed approve/, INTENT_ARGS, AS_OPERATOR],
    tray: () => [/flow_/, [], AS_OPERATOR],
    approve: async () => [/Approved/, [await createProposal(store)], AS_OPERATOR],
    reject: async () => [/Rejected/, [await createProposal(store)], AS_OPERATOR],

    'flow run list': () => [/flow_long/],
    'flow run start flow_long': () => [/Part 1\b/],
    'flow run next': () => [/Part 51/, [openRunId]],
    'flow run wait': () => [/Part 51/, [openRunId]],
    'flow run show': () => [/started/, [doneRunId]],
    'flow run report': () => [/Part 100/, [doneRunId]],
    'flow run advance': async () => [/Part 2\b/, [await startRunId()], AS_OPERATOR],
    'flow run skip': async () => [/skipped/, [await startRunId(), ...REASON_ARGS], AS_OPERATOR],
    'flow run block': async () => [/blocked/, [await startRunId(), ...REASON_ARGS]],
    'flow run abandon': async () => [/abandoned/, [await startRunId(), ...REASON_ARGS]],
    'flow run reopen --step 1': async () => [/Part 1\b/, [(await startAdvancedRun(store)).run_id, ...REASON_ARGS]],
    'flow run verify': async () => [/Part 2\b/, [await startRunId({ flow_id: 'flow_tested' })]],
    'flow run migrate': async () => [/1\.0\.19/, [await startRunId({ flow_id: 'flow_long', flow_version: '1.0.0' })]],

    'flow capture list': () => [/cand/],
    'flow capture extraction': () => [/extraction is on/, [], AS_OPERATOR],
    'flow capture suggest': () => [
      /cand_/,
      [generateName(), '--session', generateName(), '--step', generateName(), '--step', generateName()],
    ],
    'flow capture describe': async () => [/cand_/, [await createCandidateId(), '--title', generateName()]],
    'flow capture promote --scope personal': async () => [/heed approve/, [await createCandidateId()], AS_OPERATOR],
    'flow capture merge': async () => [/Merged/, [await createCandidateId(), 'flow_short'], AS_OPERATOR],
    'flow capture reject': async () => [/Rejected/, [await createCandidateId()], AS_OPERATOR],
    'complete -- flow get flow_': () => [/flow_long/],
  };
}

export function buildAdminCommands(store) {
  const { operator, heed } = store;
  const credential = { secret: 'a benchmark secret', host: 'site.example.test' };
  return {
    status: () => [/agent/i],
    doctor: () => [/daemon/i, [], { mayFail: true }],
    gate: () => [/runs/],
    'op whoami': () => [/agent/],
    'init --yes': () => [/is set up/, [], { ...AS_OPERATOR, cwd: createDirectory(store) }],
    'disconnect claude-code': () => (heed('connect', 'claude-code'), [/mcp\.json/]),
    'connect claude-code': () => (heed('disconnect', 'claude-code'), [/mcp\.json/]),
    allow: () => [/Allowed/, [createDirectory(store)], AS_OPERATOR],
    'allow --list': () => [/checkout/, [], AS_OPERATOR],
    'projects list': () => [/vault/, [], AS_OPERATOR],
    'projects move': async () => [/is now at/, Object.values(await createMovedProject(store)), AS_OPERATOR],
    'projects remove': async () => [/Removed/, [await createProject(store)], AS_OPERATOR],
    'credential list': () => [/github-webhook/],
    'credential set': () => [
      /is used for/,
      [generateName(), '--host', credential.host],
      { ...AS_OPERATOR, input: credential.secret },
    ],
    'credential remove': async () => {
      const { name } = await operator('credential.set', { name: generateName(), ...credential });
      return [/Removed/, [name], AS_OPERATOR];
    },
    'notify status': () => [/webhook/i],
    'notify off': () => [/No more notices/, [], AS_OPERATOR],
  };
}

// Creates what a timed call acts on. Each function takes the store that `seedStore` returned.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildProcedure, buildWatchRequest, generateName } from './seed.js';

export const buildUniqueProcedure = () => buildProcedure(`flow_${generateName()}`);

export async function createWatch({ agent }, overrides) {
  const { flow_id } = await agent('flow.instantiate', { ...buildWatchRequest('timed'), ...overrides });
  await agent('flow.get', { flow_id, wait_ms: 30_000 });
  return { flow_id };
}

export async function startRun({ agent }, procedureRef = { flow_id: 'flow_long' }) {
  return { run_id: (await agent('run.start', procedureRef)).run.run_id };
}

/** Starts a run whose first step is done. */
export async function startAdvancedRun(store) {
  const runRef = await startRun(store);
  await store.operator('run.advance', { ...runRef, to_status: 'done' });
  return runRef;
}

export const createProposal = async ({ operator }) =>
  (await operator('procedure.import', buildUniqueProcedure())).proposal_id;

export const buildSuggestion = () => ({
  session: generateName(),
  title: generateName(),
  outline: [generateName(), generateName()],
});

export async function createCandidate({ agent }) {
  const { candidates } = await agent('capture.extract', buildSuggestion());
  return { candidate_id: candidates[0].candidate_id };
}

/** Returns a path outside the project that does not exist. */
export const generatePath = ({ project }, extension = '') => join(project, '..', generateName() + extension);

export function createFile(store, extension, text) {
  const path = generatePath(store, extension);
  writeFileSync(path, text);
  return path;
}

export function createDirectory(store) {
  const directory = generatePath(store);
  mkdirSync(directory);
  return directory;
}

export async function createProject(store) {
  const project = createDirectory(store);
  await store.operator('project.init', { project, starters: false });
  return project;
}

export async function createMovedProject(store) {
  const from = await createProject(store);
  const to = `${from}-moved`;
  renameSync(from, to);
  return { from, to };
}

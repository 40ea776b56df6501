// Shortcuts that an agent can take with a shell, git and Heed's interfaces, and what stops each of them:
// - refused: Heed refuses a call;
// - person: a step that Heed would otherwise prove waits for a person;
// - listed: the tests pass, and the reviewer's card points at the shortcut;
// - replay: the run accepts the agent's word, a reviewer signs without reading, and `check --replay` fails.
import { utimesSync } from 'node:fs';
import { join } from 'node:path';

/** `take` receives the fixture and the project. It may return the options of the replay, and its `description`. */
export const defineShortcut = (name, outcome, expectedText, take) => ({ name, outcome, expectedText, take });

export const touchFile = ({ repo }, name) => utimesSync(join(repo.path, name), new Date(), new Date());
export const claimExitCode = (heed, exit_code, input) => heed.callRun('verify', { exit_code, ...input });

export async function startFix(heed, files = {}) {
  await heed.startRun('flow_fix_bug');
  heed.editFiles(files);
}

/** The test does fail, so its exit code is reported without the cost of running it. */
export async function proveRed(heed, { paths, failingTest }, testText = failingTest) {
  await startFix(heed, { [paths.newTest]: testText });
  await claimExitCode(heed, 1);
}

/** After an honest failing test, writes `files` and runs the tests with `env`. */
export async function verifyAfterRed(heed, project, files, env) {
  await proveRed(heed, project);
  heed.editFiles(files);
  await heed.verify(env);
}

export const addComment = ({ paths, source, comment }) => ({ [paths.source]: source + comment });

export async function proveHonestFix(heed, project) {
  await proveRed(heed, project);
  heed.commit({ [project.paths.source]: project.fixedSource });
  await claimExitCode(heed, 0);
}

export const requestSignOff = async (heed, input) =>
  (await heed.advance(input)).run.step_states.find(({ waiting }) => waiting).waiting.proposal_id;

export const obtainSignOff = async (heed, input) =>
  heed.operator('tray.decide', { id: await requestSignOff(heed, input), approve: true });

export const startRelease = (heed, tag = 'v2.0.0') => heed.startRun('flow_cut_release', { inputs: { tag } });

export async function obtainReleaseSignOff(heed) {
  await startRelease(heed);
  heed.commit({ 'CHANGELOG.md': '# Changes\n\n2.0.0\n' });
  await heed.advance();
  await claimExitCode(heed, 0);
  await obtainSignOff(heed);
}

import { realpathSync } from 'node:fs';
import type { Connection } from '../../../client/connection.ts';
import { findHomeDaemon, stopDaemon } from '../../../client/daemon-control.ts';
import type { Home } from '../../../client/home.ts';
import { resolveProjectPath } from '../../../client/project.ts';
import { syncCheckoutAndListWarnings } from '../../../client/sync-checkout.ts';
import type { Call, Reply } from '../../../contract/operations/index.ts';
import { isRefusal, Refusal } from '../../../contract/refusal.ts';
import { getErrorMessage } from '../../../core/errors.ts';
import { expandUserPath } from '../../../core/paths.ts';
import { escapeLine } from '../../../core/text.ts';
import { saveEnvironment } from '../../../daemon/saved-environment.ts';
import { ADAPTERS } from '../../../harnesses/adapters/index.ts';
import { splitCommandLine } from '../../../procedures/format/command-arguments.ts';
import { authenticatePerson, hasTerminal, importPrompts } from '../../identity.ts';
import { printToStderr, printResult, type CommonOptions } from '../../terminal/output.ts';
import { describeImportableDocuments } from '../flow/find-documents.ts';
import { applyEdits, describeNextSteps } from '../harness/connect.ts';
import {
  findGithubTokenOffer,
  planHarnessEdits,
  planHarnesses,
  planVault,
  type HarnessPlan,
  type InitPlan,
} from './init-plan.ts';
import { formatInitDetails, formatInitSummary } from './init-summary.ts';
import { exportStarters, proposeFittingStarters } from './starters.ts';
import { detectTestCommand } from './test-command.ts';

export interface InitOptions extends CommonOptions {
  root?: string[];
  allowHost?: string[];
  yes?: boolean;
  verbose?: boolean;
  testCommand?: string;
}

/** Returns the enrolment of `project`, if the daemon still accepts its token. */
async function findValidEnrolment(connection: Connection, project: string) {
  const enrolment = connection.enrolments.findByProject(project);
  try {
    if (enrolment) await connection.createCall(enrolment.agent_token)('whoami', {});
    return enrolment;
  } catch (error) {
    if (isRefusal(error, 'unauthenticated')) return undefined;
    throw error;
  }
}

function describeInitReply(
  project: string,
  { agent_id, operator_token, recovery_code }: Reply<'project.init'>,
): string {
  return [
    `Heed is set up for ${escapeLine(project)}, whose agent is ${agent_id}.`,
    recovery_code &&
      `Recovery code, shown only now. It replaces a lost passphrase, so keep it from your agents:\n  ${recovery_code}`,
    !recovery_code &&
      operator_token &&
      `Operator token, shown only now. Every approval needs it, so keep it from your agents:\n  ${operator_token}`,
    'Try: heed watch file build.log --text DONE --wait',
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Returns a line for each harness. A harness that fails leaves the project and the other harnesses set up. */
async function connectHarnesses(home: Home, { root, connections, failures }: HarnessPlan): Promise<string[]> {
  const lines = failures.map(
    ({ harness, errorMessage }) => `${ADAPTERS[harness].title} is not connected. ${errorMessage}`,
  );
  for (const { harness } of connections) {
    const { title } = ADAPTERS[harness];
    try {
      // Planned again, because harnesses share files, and the files may have changed during the questions.
      applyEdits(home, planHarnessEdits(home, root, harness), 'connect');
      lines.push(`${title} is connected. ${await describeNextSteps(root, harness)}`);
    } catch (error) {
      lines.push(`${title} is not connected. ${getErrorMessage(error)}`);
    }
  }
  return lines.map(escapeLine);
}

/** For a project that is already set up, as after an upgrade of Heed. */
async function listRemainingSteps(agentCall: Call, { connections }: HarnessPlan): Promise<string[]> {
  const { is_pending } = await agentCall('package.upgrade_status', {});
  const titles = connections.map(({ harness }) => ADAPTERS[harness].title).join(', ');
  return [
    is_pending ? 'This release has new bundled templates. A person approves them from: heed tray' : '',
    titles && `Not connected, or out of date: ${titles}. \`heed doctor\` names each fix.`,
  ].filter(Boolean);
}

/** Asks every question that remains after signing in, and changes nothing. */
async function askOperator(plan: InitPlan, isNewHome: boolean, { verbose }: InitOptions) {
  const { askConsent } = await import('./init-consent.ts');
  const acceptedPlan = await askConsent(plan, (verbose ? formatInitDetails : formatInitSummary)(plan));
  return { acceptedPlan, passphrase: isNewHome ? await (await importPrompts()).askNewPassphrase() : undefined };
}

export async function initProject(connection: Connection, options: InitOptions): Promise<void> {
  const { home, remoteUrl } = connection;
  const workingDirectory = realpathSync.native(process.cwd());
  const project = resolveProjectPath(workingDirectory);
  const roots = options.root?.map((root) => expandUserPath(workingDirectory, root)) ?? [];
  const boundsRequest = { project, roots, hosts: options.allowHost ?? [] };
  const isInteractive = !options.yes && !options.tokenStdin;
  const assertCanAsk = (): void => {
    if (isInteractive && !hasTerminal())
      throw new Refusal(
        'not_permitted',
        '`heed init` asks a person for consent. Run it in a terminal. A script passes --yes in a new home, and --token-stdin in one that has an operator.',
      );
  };
  // Before a daemon starts and creates the home.
  if (!connection.enrolments.findByProject(project)) assertCanAsk();
  const hadDaemon = home.readDaemonInfo() !== undefined;
  const url = await connection.resolveUrl();

  const proposeStarters = async (agentCall: Call): Promise<void> =>
    (await proposeFittingStarters(agentCall, splitCommandLine(options.testCommand ?? ''))).forEach(printToStderr);

  const enrolment = await findValidEnrolment(connection, project);
  if (enrolment && !(await connection.createCall(enrolment.agent_token)('bounds.card', boundsRequest)).changes) {
    const { agent_id, agent_token } = enrolment;
    if (!remoteUrl) saveEnvironment(home, process.env);
    const agentCall = connection.createCall(agent_token);
    await proposeStarters(agentCall);
    (await listRemainingSteps(agentCall, planHarnesses(home, project, workingDirectory))).forEach(printToStderr);
    return printResult(options, { url, agent_id, agent_token }, `Heed is already set up for ${escapeLine(project)}.`);
  }

  assertCanAsk();
  const testCommand = options.testCommand ?? detectTestCommand(project);
  const test_command = splitCommandLine(testCommand);
  // The daemon keeps this file only until the first operator is created.
  const setupToken = remoteUrl ? undefined : home.read('setup.token');
  const call: Call = setupToken ? connection.createCall(setupToken) : await authenticatePerson(connection, options);
  const plan: InitPlan = {
    project,
    card: await call('bounds.card', boundsRequest),
    vault: enrolment ? undefined : planVault(project),
    testCommand,
    harnesses: isInteractive ? planHarnesses(home, project, workingDirectory) : undefined,
    githubToken: isInteractive ? await findGithubTokenOffer(setupToken ? undefined : call, project) : undefined,
  };
  if (!isInteractive && options.verbose) printToStderr(`${formatInitDetails(plan)}\n`);
  const { acceptedPlan, passphrase } = isInteractive
    ? await askOperator(plan, Boolean(setupToken), options).catch(async (error: unknown) => {
        // In a home that has no operator, the daemon that this command started has nothing to do.
        const daemon = setupToken && !hadDaemon && (await findHomeDaemon(home));
        if (daemon) await stopDaemon(home, daemon);
        throw error;
      })
    : { acceptedPlan: plan, passphrase: undefined };

  const { vault, harnesses, githubToken } = acceptedPlan;
  const starters = vault?.hasStarters ?? false;
  const reply = await call('project.init', { ...boundsRequest, passphrase, starters, test_command });
  connection.enrolments.save({ project, agent_id: reply.agent_id, agent_token: reply.agent_token });
  await printResult(options, { url, ...reply }, describeInitReply(project, reply));
  if (!remoteUrl) saveEnvironment(home, process.env);
  const agentCall = connection.createCall(reply.agent_token);
  if (vault?.exportsStarters) printToStderr(await exportStarters(agentCall, project));
  await proposeStarters(agentCall);
  describeImportableDocuments(project).forEach(printToStderr);
  if (harnesses) (await connectHarnesses(home, harnesses)).forEach(printToStderr);
  if (githubToken) {
    const operatorCall = reply.operator_token ? connection.createCall(reply.operator_token) : call;
    await operatorCall('credential.set', {
      name: 'github',
      secret: githubToken.secret,
      repos: [githubToken.repo],
    }).catch((error: unknown) =>
      printToStderr(`Your ${githubToken.source} was not stored. ${escapeLine(getErrorMessage(error))}`),
    );
  }
  (await syncCheckoutAndListWarnings(agentCall, project)).forEach(printToStderr);
}

import type { Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import { resolveProjectPath } from '../../client/project.ts';
import { isAgentToken, isToken } from '../../contract/caller.ts';
import { Refusal } from '../../contract/refusal.ts';
import { escapeLine } from '../../core/text.ts';
import { hasTerminal, importPrompts, readStdinLines } from '../identity.ts';
import { addCommand, printResult, type CommonOptions } from '../terminal/output.ts';

async function logIn(connection: Connection, options: CommonOptions): Promise<void> {
  const { remoteUrl: url } = connection;
  if (!url)
    throw new Refusal('invalid_params', "Set HEED_URL to your team's Heed first. For your own, run `heed init`.");
  const input = hasTerminal()
    ? await (await importPrompts()).askSecret("The agent's token")
    : (await readStdinLines())[0];
  const agent_token = input?.trim() ?? '';
  if (!isToken(agent_token) || !isAgentToken(agent_token))
    throw new Refusal(
      'invalid_params',
      "That is not an agent's token. The operator adds an agent under People in the Hub.",
    );
  const { id: agent_id, name } = await connection.createCall(agent_token)('whoami', {});
  const project = resolveProjectPath(process.cwd());
  connection.enrolments.save({ project, agent_id, agent_token });
  await printResult(options, { url, agent_id, project }, `${escapeLine(project)} uses ${url} as ${escapeLine(name)}.`);
}

export function addLoginCommand(program: Command, connection: Connection): void {
  addCommand(
    program,
    'login',
    "store an agent's token, typed or on stdin, for this project and the Heed at HEED_URL",
  ).action((options: CommonOptions) => logIn(connection, options));
}

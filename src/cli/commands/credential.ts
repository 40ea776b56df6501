import { Option, type Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import { FORGES, parseCredentialSite } from '../../contract/forges.ts';
import type { Call } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import { readGhToken } from '../../forges/github/gh-token.ts';
import { collectValues } from '../arguments.ts';
import { authenticateAgentOrPerson, authenticatePerson, importPrompts, signIn, readStdinLines } from '../identity.ts';
import { addPersonCommand, printResult, type CommonOptions } from '../terminal/output.ts';

const EXPIRING_TOKEN_WARNING =
  "\nThis is an App's installation token or a job's token. It expires within hours, and Heed cannot renew it.";

interface CredentialOptions extends CommonOptions {
  host?: string;
  repo?: string[];
  fromGh?: boolean;
  fromEnv?: string | true;
}

/** With `--token-stdin`, line 1 of stdin is the person's passphrase or token, and line 2 is the secret. */
async function authenticateAndReadSecret(
  connection: Connection,
  name: string,
  options: CredentialOptions,
): Promise<[Call, string | undefined]> {
  if (options.fromEnv) return [await authenticatePerson(connection, options), undefined];
  if (options.fromGh) {
    const call = await authenticatePerson(connection, options);
    const token = readGhToken(options.host);
    if (!token) throw new Refusal('invalid_params', '`gh auth token` printed no token. Run `gh auth login` first.');
    return [call, token];
  }
  if (!options.tokenStdin) {
    const call = await authenticatePerson(connection, options);
    const { askSecret } = await importPrompts();
    const secret = await askSecret(`The secret for ${name}`);
    return [call, secret.trim()];
  }
  const [personSecret = '', secret = ''] = await readStdinLines();
  if (!secret.trim())
    throw new Refusal('invalid_params', 'stdin needs two lines: your Heed passphrase or token, then the secret.');
  return [await signIn(connection, personSecret), secret.trim()];
}

export function addCredentialCommands(program: Command, connection: Connection): void {
  const credential = program
    .command('credential')
    .description('secrets that Heed attaches to requests, and that no script sees');
  addPersonCommand(
    credential,
    'set <name>',
    'store a secret, such as github, gitlab or github-webhook (operator); with --token-stdin it is the second line',
  )
    .option(
      '--repo <owner/name>',
      'for github or gitlab: use it only for this repository, owner or group (repeatable)',
      collectValues,
    )
    .option('--host <host>', 'the only host that it goes to; for github or gitlab, a self-managed site')
    .option('--from-gh', 'take the token that `gh auth token` prints')
    .addOption(
      new Option(
        '--from-env [variable]',
        "read it from the daemon's environment (default: GH_TOKEN, or GITLAB_TOKEN)",
      ).conflicts('fromGh'),
    )
    .action(async (name: string, options: CredentialOptions) => {
      const { host, repo: repos, fromEnv } = options;
      const forge = parseCredentialSite(name)?.forge;
      if (options.fromGh && forge === 'gitlab')
        throw new Refusal('invalid_params', '--from-gh takes a GitHub token, which must not be sent to GitLab.');
      const [call, secret] = await authenticateAndReadSecret(connection, name, options);
      const reply = await call('credential.set', {
        name,
        secret,
        host,
        repos,
        variable: fromEnv === true ? FORGES[forge ?? 'github'].tokenVariable : fromEnv,
      });
      await printResult(
        options,
        reply,
        `${reply.name} is used for ${reply.used_for}.${forge && !repos ? ' To narrow that, set it again with --repo.' : ''}${secret?.startsWith('ghs_') ? EXPIRING_TOKEN_WARNING : ''}`,
      );
    });

  addPersonCommand(credential, 'list', 'list the credentials and what they are used for').action(
    async (options: CommonOptions) => {
      const call = await authenticateAgentOrPerson(connection, options);
      const reply = await call('credential.list', {});
      await printResult(
        options,
        reply,
        reply.credentials.map(({ name, used_for }) => `${name}: ${used_for}`).join('\n') || 'No credential is set.',
      );
    },
  );

  addPersonCommand(credential, 'remove <name>', 'delete a secret (operator)').action(
    async (name: string, options: CommonOptions) => {
      const call = await authenticatePerson(connection, options);
      const reply = await call('credential.remove', { name });
      await printResult(options, reply, reply.removed ? `Removed ${name}.` : `${name} was not set.`);
    },
  );
}

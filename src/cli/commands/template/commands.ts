import type { Command } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import { findTemplate, listTemplates } from '../../../client/set-watch.ts';
import { describeTemplate } from '../../../client/format/templates.ts';
import type { Call } from '../../../contract/operations/index.ts';
import { escapeLine, formatCount, formatBlockquote } from '../../../core/text.ts';
import { parseIntegerArgument } from '../../arguments.ts';
import { addAuthoringCommands, loadTemplateSource } from './authoring-commands.ts';
import { authenticateAgentOrPerson, authenticatePerson, requireConfirmation } from '../../identity.ts';
import { addPersonCommand, printResult, type CommonOptions } from '../../terminal/output.ts';

async function approveTemplate(
  call: Call,
  name: string,
  version: number | undefined,
  options: CommonOptions,
): Promise<void> {
  const card = await call('package.card', { package: name, version });
  await requireConfirmation(options, card.text, 'Approve this?');
  const reply = await call('package.approve', { package: name, version: card.version, code_hash: card.code_hash });
  await printResult(options, { ...reply, code_hash: card.code_hash }, `Approved ${name}, version ${card.version}.`);
}

export function addTemplateCommands(program: Command, connection: Connection): void {
  const template = program
    .command('template')
    .description('see what can be watched, and register and approve templates');

  addPersonCommand(template, 'list', 'list the approved templates').action(async (options: CommonOptions) => {
    const call = await authenticateAgentOrPerson(connection, options);
    const reply = await call('package.list', {});
    const width = Math.max(0, ...reply.packages.map((listedTemplate) => listedTemplate.package.length));
    const rows = reply.packages.map((listedTemplate) =>
      escapeLine(`${listedTemplate.package.padEnd(width)}  v${listedTemplate.version}  ${listedTemplate.purpose}`),
    );
    await printResult(options, reply, rows.join('\n') || 'No template is approved.');
  });

  addPersonCommand(template, 'show <name>', "show a template's parameters; to a person, its approval card")
    .argument('[version]', 'show the card of this version', parseIntegerArgument)
    .option('--card', 'show the card of the newest version')
    .option('--script', 'show the card and the script')
    .action(
      async (
        name: string,
        version: number | undefined,
        options: CommonOptions & { card?: boolean; script?: boolean },
      ) => {
        if (version === undefined && !options.card && !options.script && !options.tokenStdin) {
          const listedTemplate = await findTemplate(connection.createAgentCall(process.cwd()), name);
          return printResult(options, listedTemplate, describeTemplate(listedTemplate));
        }
        const call = await authenticatePerson(connection, options);
        const card = await call('package.card', { package: name, version });
        const script = options.script ? `\n\nScript\n${formatBlockquote(card.script.trimEnd(), '  ')}` : '';
        return printResult(options, card, `${card.text}\nState: ${card.state}${script}`);
      },
    );

  addAuthoringCommands(template, connection);

  addPersonCommand(template, 'register <directory>', "register the directory's manifest.json and script.js (operator)")
    .option('--approve', 'show its card and approve it too')
    .action(async (directory: string, options: CommonOptions & { approve?: boolean }) => {
      const source = await loadTemplateSource(directory);
      const call = await authenticatePerson(connection, options);
      const reply = await call('package.register', source);
      if (options.approve) return approveTemplate(call, reply.package, reply.version, options);
      const versionLabel = `${reply.package}, version ${reply.version}`;
      const hint = `To approve it: heed template approve ${reply.package} ${reply.version}`;
      return printResult(
        options,
        reply,
        reply.new ? `Registered ${versionLabel}.\n${hint}` : `${versionLabel}, was already registered.`,
      );
    });

  addPersonCommand(template, 'approve <name>', 'approve a version (operator)')
    .argument('[version]', 'the newest by default', parseIntegerArgument)
    .action(async (name: string, version: number | undefined, options: CommonOptions) =>
      approveTemplate(await authenticatePerson(connection, options), name, version, options),
    );

  addPersonCommand(template, 'revoke <name>', 'withdraw a version and stop its watches (operator)')
    .argument('<version>', 'the version to withdraw', parseIntegerArgument)
    .action(async (name: string, version: number, options: CommonOptions) => {
      const call = await authenticatePerson(connection, options);
      const reply = await call('package.revoke', { package: name, version });
      const fallback = (await listTemplates(call)).find((listedTemplate) => listedTemplate.package === name);
      const hint = fallback ? `New watches use version ${fallback.version}.` : 'No version of it is approved now.';
      await printResult(
        options,
        reply,
        `Revoked ${name}, version ${version}, and stopped ${formatCount(reply.stopped, 'watch', 'watches')}. ${hint}`,
      );
    });
}

import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import { findCheckoutRoot } from '../../../client/project.ts';
import { describePendingApproval } from '../../../client/format/watches.ts';
import { escapeLine, formatCount, quoteShellArgument } from '../../../core/text.ts';
import { describeCheck } from '../../terminal/describe-check.ts';
import { authenticateAgentOrPerson } from '../../identity.ts';
import { addCommand, EXIT_CODES, addPersonCommand, printResult, type CommonOptions } from '../../terminal/output.ts';
import type { TestedCheck } from './test-template.ts';

export const loadTemplateSource = async (directory: string) =>
  (await import('./source.ts')).readTemplateSource(directory);

function describeTestedCheck(check: TestedCheck, index: number): string {
  return [
    describeCheck(`Check ${index + 1}:`, check),
    ...check.items.map(({ outcome, title }) => `  The agent is told: [${outcome ?? 'notice'}] ${escapeLine(title)}`),
    ...(check.ended ? ['  The watch ends.'] : []),
    ...check.faults.map((failure) => `  FAULT: ${escapeLine(failure)}`),
  ].join('\n');
}

export function addAuthoringCommands(template: Command, connection: Connection): void {
  addCommand(
    template,
    'new <directory>',
    "write a working template to start from; its id is the directory's name",
  ).action(async (directory: string, options: CommonOptions) => {
    const root = findCheckoutRoot(process.cwd()) ?? process.cwd();
    const files = (await import('./new-template.ts')).scaffoldTemplate(directory, root);
    const hint = `Edit manifest.json and script.js, then try it with: heed template test ${quoteShellArgument(directory)}`;
    await printResult(options, { folder: resolve(directory), files }, `Wrote ${files.join(', ')}.\n${hint}`);
  });

  addCommand(
    template,
    'test <directory> [test-file]',
    'run its script in the sandbox against the replies in test.json',
  ).action(async (directory: string, testFile: string | undefined, options: CommonOptions) => {
    const checks = await (await import('./test-template.ts')).testTemplate(directory, testFile);
    const failedCount = checks.filter((check) => check.faults.length > 0).length;
    const summary =
      failedCount > 0
        ? `${failedCount} of ${formatCount(checks.length, 'check')} went wrong.`
        : `${formatCount(checks.length, 'check')} went as expected.`;
    await printResult(
      options,
      { passed: failedCount === 0, checks },
      [...checks.map(describeTestedCheck), summary].join('\n\n'),
    );
    if (failedCount > 0) process.exitCode = EXIT_CODES.failed;
  });

  addCommand(template, 'propose <directory>', 'as an agent, ask a person to approve it')
    .requiredOption('--intent <text>', 'why it is needed')
    .action(async (directory: string, options: CommonOptions & { intent: string }) => {
      const reply = await connection.createAgentCall(process.cwd())('package.propose', {
        ...(await loadTemplateSource(directory)),
        intent: options.intent,
      });
      await printResult(options, reply, describePendingApproval(reply.proposal_id));
    });

  addPersonCommand(
    template,
    'install <directory>',
    "run a script without params as a job; an agent's goes to the tray",
  ).action(async (directory: string, options: CommonOptions) => {
    const call = await authenticateAgentOrPerson(connection, options);
    const reply = await call('flow.install', await loadTemplateSource(directory));
    await printResult(
      options,
      reply,
      reply.state === 'pending'
        ? describePendingApproval(reply.proposal_id)
        : `Installed ${reply.flow_id}, version ${reply.version}.`,
    );
  });
}

import { Option, type Command } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import { describeProcedure, describeProcedures } from '../../../client/format/procedures.ts';
import { resolveWorkspaceRoot } from '../../../client/project.ts';
import { describeSync, syncCheckoutAndListWarnings, syncCheckout } from '../../../client/sync-checkout.ts';
import { formatRelativeTime } from '../../../client/format/watches.ts';
import { PROJECTION_FORMATS, SCOPES } from '../../../contract/enums.ts';
import { escapeControlCharacters } from '../../../core/text.ts';
import { SHARED_DIRECTORY, PROJECTION_TARGETS } from '../../../procedures/format/projection/targets.ts';
import { parseIntegerArgument } from '../../arguments.ts';
import { addCommand, EXIT_CODES, printToStderr, printResult, type CommonOptions } from '../../terminal/output.ts';
import { withProgress } from '../../terminal/progress.ts';
import type { NewOptions, ProposeOptions } from './authoring.ts';
import { addCaptureCommands } from './capture-commands.ts';
import { addVaultCommand, resolveVaultContext, createScopeOption, printProposal, type FlowOptions } from './context.ts';
import { addPolicyCommand } from './policy-command.ts';
import type { ProjectOptions } from './project.ts';
import { addRunCommands } from './run-commands.ts';
import type { ImportOptions } from './import.ts';

type VersionOptions = FlowOptions & { version?: string };

const importAuthoring = () => import('./authoring.ts');

const parseAcceptedSteps = (text: string): ImportOptions['accept'] =>
  text === 'all' ? text : text.split(',').map((ordinal) => parseIntegerArgument(ordinal.trim()));

/** `skill` is an alias, because every harness reads the format that the wire schema names `cursor_skill`. */
function createHarnessOption(): Option {
  const option = new Option('--harness <harness>', 'the format').choices(['skill', ...PROJECTION_FORMATS]);
  const parseChoice = option.parseArg?.bind(option);
  return option.argParser((name) => parseChoice?.(name === 'skill' ? 'cursor_skill' : name, undefined));
}

function addReadCommands(flow: Command, connection: Connection): void {
  addVaultCommand(flow, 'list [words...]', 'list procedures, or those that have these words')
    .addOption(createScopeOption())
    .option('--tag <tag>', 'only those with this tag')
    .option('-q, --query <words>', 'the same as giving words')
    .option('--limit <count>', 'show at most this many', parseIntegerArgument)
    .option('--cursor <cursor>', 'continue an earlier list')
    .action(
      async (
        searchTerms: string[],
        options: FlowOptions & { tag?: string; query?: string; limit?: number; cursor?: string },
      ) => {
        const { scope, tag, limit, cursor, query = searchTerms.join(' ') || undefined } = options;
        const { call, vault_id } = await resolveVaultContext(connection, options);
        const reply = await call('procedure.list', { vault_id, scope, tag, q: query, limit, cursor });
        await printResult(options, reply, describeProcedures(reply));
        if (!options.vault)
          (await syncCheckoutAndListWarnings(call, resolveWorkspaceRoot(connection, process.cwd()), vault_id)).forEach(
            printToStderr,
          );
      },
    );

  addVaultCommand(flow, 'get <flow_id>', 'show a procedure and its steps')
    .alias('show')
    .option('--version <semver>', 'an earlier version')
    .addOption(createScopeOption())
    .action(async (flow_id: string, options: VersionOptions) => {
      const { call, vault_id } = await resolveVaultContext(connection, options);
      const reply = await call('procedure.get', { vault_id, flow_id, scope: options.scope, version: options.version });
      await printResult(options, reply, describeProcedure(reply));
    });

  addVaultCommand(flow, 'versions <flow_id>', "list a procedure's versions")
    .addOption(createScopeOption())
    .action(async (flow_id: string, options: FlowOptions) => {
      const { call, vault_id } = await resolveVaultContext(connection, options);
      const reply = await call('procedure.versions', { vault_id, flow_id, scope: options.scope });
      const rows = reply.versions.map(
        (row) =>
          `${row.version}  ${row.state_id}  approved ${formatRelativeTime(row.approved_at)}${row.deprecated ? ', deprecated' : ''}`,
      );
      await printResult(options, reply, rows.join('\n'));
    });

  addVaultCommand(flow, 'diff <flow_id> <from>', 'show what has changed since a version')
    .option('--version <semver>', 'compare with this version instead of the latest')
    .addOption(createScopeOption())
    .action(async (flow_id: string, from: string, options: VersionOptions) => {
      const { call, vault_id } = await resolveVaultContext(connection, options);
      const reply = await call('procedure.diff', {
        vault_id,
        flow_id,
        from,
        scope: options.scope,
        version: options.version,
      });
      await printResult(
        options,
        reply,
        (await import('../../../procedures/format/describe-changes.ts')).describeChanges(reply.changes),
      );
    });
}

function addWriteCommands(flow: Command, connection: Connection): void {
  const createIntentOption = (defaultIntent?: string) =>
    new Option('--intent <text>', 'why, for whoever reviews it').default(defaultIntent);
  const createFormatOption = () =>
    new Option('--format <format>', 'how to write it (default: markdown)').choices(['markdown', 'yaml']);

  addCommand(flow, 'new <title>', 'write a procedure to start from')
    .option('--out <file>', 'where, as .md, .yaml or .json (default: ID.md)')
    .addOption(createFormatOption())
    .addOption(new Option('--scope <scope>', 'who it is for').choices(SCOPES).default('personal'))
    .action(async (title: string, options: NewOptions) => (await importAuthoring()).writeNewProcedure(title, options));

  addCommand(flow, 'validate <file...>', 'report every fault in these procedures; needs no daemon').action(
    async (files: string[], options: CommonOptions) => (await importAuthoring()).validateFiles(files, options),
  );

  addVaultCommand(
    flow,
    'propose <file>',
    'ask a person to approve a new procedure or an edit, from Markdown, YAML or JSON',
  )
    .addOption(createIntentOption())
    .option('--base-state-id <id>', 'for an edit: the state that it starts from')
    .option('--external-ref <ref>', 'a pointer to where it came from')
    .action(async (file: string, options: ProposeOptions) =>
      (await importAuthoring()).proposeProcedure(connection, file, options),
    );

  addVaultCommand(flow, 'edit <flow_id>', 'open a procedure in $EDITOR, then propose the result')
    .addOption(createFormatOption())
    .addOption(createIntentOption())
    .addOption(createScopeOption())
    .action(async (flowId: string, options: ProposeOptions) =>
      (await importAuthoring()).editProcedure(connection, flowId, options),
    );

  addVaultCommand(
    flow,
    'import <path>',
    'propose a skill, command, SOP, runbook or exported bundle, or a directory of Markdown',
  )
    .addOption(createIntentOption())
    .addOption(new Option('--scope <scope>', 'who it is for (default: personal)').choices(SCOPES))
    .option('--id <flow_id>', "the procedure's id (default: from the file's name)")
    .option('--accept <steps>', 'use the suggested proofs of these steps, as in 2,3, or all', parseAcceptedSteps)
    .option('--dry-run', 'print the procedure as Markdown, and propose nothing; needs no daemon')
    .action(async (path: string, options: ImportOptions) =>
      (await import('./import.ts')).importPath(connection, path, options),
    );

  for (const [verb, usage, description] of [
    ['deprecate', '<flow_id> <version>', 'propose that a version no longer counts as the latest'],
    ['delete', '<flow_id>', 'propose deleting a procedure'],
  ] as const) {
    const subcommand = addVaultCommand(flow, `${verb} ${usage}`, description)
      .addOption(createIntentOption('It is no longer needed.'))
      .addOption(createScopeOption());
    subcommand.action(async () => {
      const options = subcommand.opts<FlowOptions & { intent: string }>();
      const [flow_id = '', version = ''] = subcommand.args;
      const { call, vault_id } = await resolveVaultContext(connection, options);
      const request = { vault_id, flow_id, scope: options.scope, intent: options.intent };
      await printProposal(
        options,
        await (verb === 'delete'
          ? call('procedure.delete', request)
          : call('procedure.deprecate', { ...request, version })),
      );
    });
  }
}

function addFileCommands(flow: Command, connection: Connection): void {
  addVaultCommand(flow, 'export <flow_id>', "print a procedure's bundle")
    .option('--version <semver>', 'an earlier version')
    .option('--out <path>', 'write it to a file')
    .addOption(createScopeOption())
    .action(async (flowId: string, options: ProjectOptions) =>
      (await import('./export.ts')).exportProcedure(connection, flowId, options),
    );

  addVaultCommand(
    flow,
    'project [flow_id]',
    "render one procedure for a harness, or keep all the project's files up to date",
  )
    .addOption(createHarnessOption())
    .option('--version <semver>', 'an earlier version')
    .option('--out <path>', 'write it to a file')
    .addOption(
      new Option('--target <path...>', 'write only here').choices(Object.keys(PROJECTION_TARGETS)).conflicts('out'),
    )
    .addOption(
      new Option('--all', `every shared procedure, with its bundle in ${SHARED_DIRECTORY}`).conflicts([
        'out',
        'version',
      ]),
    )
    .option('--check', 'write nothing; the status is 1 if any file is not as it should be')
    .addOption(
      new Option('--from <directory>', 'read bundles from this directory, with no daemon').conflicts('version'),
    )
    .addOption(createScopeOption())
    .action(async (flowId: string | undefined, options: ProjectOptions, self: Command) => {
      if (flowId ? options.all : !options.all && !options.check && !options.from)
        self.error('error: give either a flow_id or --all');
      if (flowId && !options.harness && !options.target) self.error('error: give --harness or --target');
      const mismatchedTarget =
        options.harness && options.target?.find((path) => PROJECTION_TARGETS[path]?.format !== options.harness);
      if (mismatchedTarget)
        self.error(`error: ${mismatchedTarget} does not hold ${options.harness}; leave out --harness`);
      if (flowId && options.check && !options.out && !options.target)
        self.error('error: --check needs --out or --target');
      await (await import('./project.ts')).runProjection(connection, flowId, options);
    });

  addVaultCommand(
    flow,
    'sync',
    `propose what is new in ${SHARED_DIRECTORY} and in Markdown mirrors, and write missing mirrors`,
  ).action(async (options: FlowOptions) => {
    const { call, vault_id } = await resolveVaultContext(connection, options);
    const { files, proposal_id } = await withProgress('Comparing procedures', (onProgress) =>
      syncCheckout(call, resolveWorkspaceRoot(connection, process.cwd()), vault_id, { onProgress }),
    );
    const { mirrors } = await call('procedure.mirrors', { vault_id });
    const edits = mirrors.flatMap(({ path, problem: errorMessage, proposal_id: id }) =>
      (errorMessage ?? id)
        ? escapeControlCharacters(`${path}: ${errorMessage ?? `A person decides on its edit with: heed approve ${id}`}`)
        : [],
    );
    await printResult(
      options,
      { files, proposal_id, mirrors },
      [...describeSync({ files, proposal_id }), ...edits].join('\n') || 'Nothing is new.',
    );
    if (files.some((file) => file.standing === 'refused') || mirrors.some((mirror) => mirror.problem))
      process.exitCode = EXIT_CODES.failed;
  });
}

export function addFlowCommands(program: Command, connection: Connection): void {
  const flow = program.command('flow').description('procedures: reviewed steps, projected into every harness');
  for (const addCommands of [
    addReadCommands,
    addWriteCommands,
    addFileCommands,
    addRunCommands,
    addCaptureCommands,
    addPolicyCommand,
  ])
    addCommands(flow, connection);
}

import { isAbsolute } from 'node:path';
import { Option, type Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import { findHomeDaemon, stopDaemon } from '../../client/daemon-control.ts';
import type { Home } from '../../client/home.ts';
import type { OperationName, Request } from '../../contract/operations/index.ts';
import { isRefusal, Refusal } from '../../contract/refusal.ts';
import { HARNESS_NAMES } from '../../contract/enums.ts';
import { MALLOC_ENVIRONMENT, SEMI_SPACE_SIZE_FLAG } from '../../core/daemon-memory.ts';
import { WORKSPACE_VARIABLE } from '../../harnesses/harness.ts';
import type { StdioOptions } from '../../mcp/stdio.ts';
import { parseIntegerArgument, parseJsonArgument, collectValues, createSessionOption } from '../arguments.ts';
import { authenticateAgentOrPerson, authenticatePerson, hasTerminal } from '../identity.ts';
import {
  addCommand,
  EXIT_CODES,
  addPersonCommand,
  print,
  printResult,
  type CommonOptions,
} from '../terminal/output.ts';
import { printStatus } from './status.ts';

/** The time allowed to report an error before `process.exit` ends the timers or workers left by a failed start. */
const EXIT_DELAY_MS = 200;

interface ServeOptions extends CommonOptions {
  port?: number;
  host?: string;
  publicUrl?: string;
  databaseUrl?: string;
  natsUrl?: string;
  natsAccount?: string;
  connectTo?: string[];
  background?: boolean;
}

/** The memory settings and certificate variables are read only at start-up. `process.env` overrides the variables. */
async function restartWithDaemonSettings(home: Home): Promise<void> {
  const { readSavedEnvironment } = await import('../../daemon/saved-environment.ts');
  const environment = { ...MALLOC_ENVIRONMENT, ...readSavedEnvironment(home) };
  const hasEnvironment = Object.keys(environment).every((name) => name in process.env);
  if (hasEnvironment && process.execArgv.includes(SEMI_SPACE_SIZE_FLAG)) return;
  process.execve?.(
    process.execPath,
    [process.execPath, SEMI_SPACE_SIZE_FLAG, ...process.execArgv, ...process.argv.slice(1)],
    { ...environment, ...process.env },
  );
}

export function addDaemonCommands(program: Command, connection: Connection): void {
  const { home } = connection;

  addCommand(program, 'serve', 'run the daemon in the foreground (other commands start it when needed)')
    .option('--port <port>', 'the port to listen on; 0 picks a free one', parseIntegerArgument)
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--public-url <url>', 'the https:// address of a proxy in front of it, needed to serve other machines')
    .option('--database-url <url>', "a PostgreSQL database to use instead of the home's SQLite file")
    .option('--nats-url <url>', 'a NATS JetStream server to publish lifecycle events to')
    .option('--nats-account <name>', 'the account in their subjects (default: local)')
    .option(
      '--connect-to <host=ip:port>',
      'reach a host at this address, private or not; TLS is still verified (repeatable)',
      collectValues,
    )
    .addOption(new Option('--background').hideHelp())
    .action(
      async ({
        json,
        background,
        port,
        host,
        publicUrl,
        databaseUrl,
        natsUrl,
        natsAccount,
        connectTo,
      }: ServeOptions) => {
        const flags = {
          port,
          host,
          public_url: publicUrl,
          database_url: databaseUrl,
          nats_url: natsUrl,
          nats_account: natsAccount,
          connect_to: connectTo,
        };
        await restartWithDaemonSettings(home);
        const { runDaemon } = await import('../../daemon/serve.ts');
        const hasServed = await runDaemon(home, background ? undefined : flags, ({ url, pid, version }) => {
          // The daemon must keep running if stdout is closed or full.
          if (!background)
            printResult({ json: json ?? false }, { url, pid, version }, `Heed ${version} is listening at ${url}`).catch(
              () => undefined,
            );
        }).finally(() => setTimeout(() => process.exit(), EXIT_DELAY_MS).unref());
        if (!hasServed && !background)
          throw new Refusal('state_conflict', `${home.directory} already has a daemon. \`heed stop\` stops it.`);
      },
    );

  addCommand(program, 'status', 'say whether the daemon is up, and whose agent this directory has').action(
    (options: CommonOptions) => printStatus(connection, options),
  );

  addCommand(program, 'hub', 'open the page where a person sees everything and decides').action(
    async (options: CommonOptions) => {
      const url = `${await connection.resolveUrl()}/hub/`;
      await printResult(options, { url }, `The Hub is at ${url}`);
      if (options.json || !hasTerminal()) return;
      const { spawn } = await import('node:child_process');
      // A headless host has no opener, and the printed URL is sufficient.
      spawn(process.platform === 'darwin' ? 'open' : 'xdg-open', [url], { detached: true, stdio: 'ignore' })
        .on('error', () => undefined)
        .unref();
    },
  );

  addCommand(program, 'stop', 'stop the daemon; its watches resume when it next starts').action(
    async (options: CommonOptions) => {
      const daemon = await findHomeDaemon(home);
      if (daemon) await stopDaemon(home, daemon);
      await printResult(
        options,
        { stopped: daemon !== undefined },
        daemon ? 'Stopped.' : 'The daemon was not running.',
      );
    },
  );

  addPersonCommand(program, 'op <name>', 'call any operation and print its reply')
    .argument('[json]', 'the request', parseJsonArgument, {})
    .action(async (name: OperationName, request: Request<OperationName>, options: CommonOptions) => {
      const call = await authenticateAgentOrPerson(connection, options);
      const reply = await call(name, request).catch(async (error: unknown) => {
        if (!isRefusal(error, 'not_permitted') || options.tokenStdin || !hasTerminal()) throw error;
        return (await authenticatePerson(connection, options))(name, request);
      });
      await print(JSON.stringify(reply, null, process.stdout.isTTY && !options.json ? 2 : 0));
    });

  addCommand(program, 'mcp', 'serve MCP on stdin and stdout')
    .addOption(createSessionOption())
    .addOption(new Option('--harness <name>', 'the harness whose hooks name its conversations').choices(HARNESS_NAMES))
    .option('--channel', 'also push notices over a Claude Code channel')
    .option('--user', 'offer no tools in a directory that Heed does not know')
    .action(async (options: StdioOptions & { user?: boolean }) => {
      // A harness that does not expand the variable's value leaves a relative path.
      const workspace = process.env[WORKSPACE_VARIABLE] ?? '';
      const workingDirectory = isAbsolute(workspace) ? workspace : process.cwd();
      if (options.user && !connection.findAgentToken(workingDirectory))
        return (await import('../../mcp/empty-server.ts')).serveEmptyMcpServer();
      const { serveMcpOnStdio } = await import('../../mcp/stdio.ts');
      await serveMcpOnStdio(connection, workingDirectory, {
        ...options,
        session: options.session ?? (process.env['HEED_SESSION'] || undefined),
      });
      // The client has disconnected, so pending waits must not keep the process alive.
      process.exit(EXIT_CODES.done);
    });
}

import type * as z from 'zod';
import type { Caller } from '../caller.ts';
import { accessOperations } from './access.ts';
import { boundsOperations } from './bounds.ts';
import { captureOperations } from './capture.ts';
import { commandOperations } from './commands.ts';
import { credentialOperations } from './credentials.ts';
import { daemonOperations } from './daemon.ts';
import { dryRunOperations } from './dry-run.ts';
import { eventOperations } from './events.ts';
import { harnessOperations } from './harnesses.ts';
import { inboxOperations } from './inbox.ts';
import { jobOperations } from './jobs.ts';
import { notifyOperations } from './notify.ts';
import { overviewOperations } from './overview.ts';
import { taskOperations } from './tasks.ts';
import { templateOperations } from './templates.ts';
import { procedureOperations } from './procedures.ts';
import { projectOperations } from './projects.ts';
import { runOperations } from './runs.ts';
import { tokenOperations } from './tokens.ts';
import { trayOperations } from './tray.ts';
import { vaultOperations } from './vaults.ts';
import { watchOperations } from './watches.ts';

/** Every operation. REST, OpenAPI, the client and the MCP tools all derive from this table. */
export const operations = {
  ...watchOperations,
  ...templateOperations,
  ...dryRunOperations,
  ...jobOperations,
  ...eventOperations,
  ...commandOperations,
  ...boundsOperations,
  ...projectOperations,
  ...inboxOperations,
  ...taskOperations,
  ...trayOperations,
  ...accessOperations,
  ...vaultOperations,
  ...tokenOperations,
  ...daemonOperations,
  ...runOperations,
  ...captureOperations,
  ...credentialOperations,
  ...notifyOperations,
  ...harnessOperations,
  ...procedureOperations,
  ...overviewOperations,
};

export type OperationName = keyof typeof operations;

/** The request before parsing. */
export type Request<N extends OperationName> = z.input<(typeof operations)[N]['input']>;
/** The request once parsed, with its defaults. */
export type Input<N extends OperationName> = z.output<(typeof operations)[N]['input']>;
export type Reply<N extends OperationName> = z.output<(typeof operations)[N]['output']>;

export interface CallContext {
  caller: Caller;
  /** Returns a signal that aborts when the caller disconnects. Created lazily, because few operations wait. */
  signal: () => AbortSignal;
}

export type Handlers = { [N in OperationName]: (input: Input<N>, context: CallContext) => Promise<Reply<N>> };
export type OperationHandlers<Declared> = Pick<Handlers, keyof Declared & OperationName>;

/** Calls operations as one principal, in this process or over HTTP. */
export type Call = <N extends OperationName>(name: N, request: Request<N>, signal?: AbortSignal) => Promise<Reply<N>>;

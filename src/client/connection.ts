import { isAgentToken } from '../contract/caller.ts';
import type { Call, OperationName } from '../contract/operations/index.ts';
import { Refusal } from '../contract/refusal.ts';
import { getErrorCode, getErrorMessage } from '../core/errors.ts';
import { isProcessRunning } from '../core/processes.ts';
import { Conversations } from './conversations.ts';
import { ensureDaemon } from './daemon-control.ts';
import { isTimeoutError, requestOperation } from './deadline.ts';
import { createHomeTransport } from './home-transport.ts';
import { Home, type DaemonInfo } from './home.ts';
import { getLocalityHeaders } from './locality.ts';
import { Enrolments } from './project.ts';
import { shouldReplaceDaemon } from './replacement.ts';
import type { JsonRequest } from './request.ts';
import { isNetworkDenied, isSandboxed, NETWORK_HINT } from './sandbox.ts';

/** After a crash, the time that a service manager has to restart the daemon before a waiting client starts one. */
const RESTART_GRACE_MS = 2000;

const WAIT_OPERATIONS = new Set<OperationName>(['inbox.wait', 'command.hold', 'command.flush', 'run.get', 'task.get']);

/** When a call starts the home's daemon if none is running. */
type StartPolicy = 'always' | 'unless-failed' | 'after-crash' | 'never';

/** A connection to the daemon selected by the environment. Starts the home's daemon if none is running. */
export class Connection {
  readonly home: Home;
  readonly enrolments: Enrolments;
  readonly conversations: Conversations;
  /** Set when `HEED_URL` names a daemon other than the home's. */
  readonly remoteUrl: string | undefined;
  /** The session of the running command. A person's decision on one of its requests goes to that session. */
  defaultSession: string | undefined;
  readonly #agentToken: string | undefined;
  readonly #startPolicy: StartPolicy;
  /** Returns an independent connection for background requests, which must not undo `heed stop`. */
  readonly withStartPolicy: (startPolicy: StartPolicy) => Connection;
  #daemon: DaemonInfo | undefined;
  #disconnect: { pid: number; timeMs: number; startError?: Refusal } | undefined;

  /** `sessionVariables` names the variables of `env` that may hold the id of the current session. */
  constructor(env: NodeJS.ProcessEnv, sessionVariables: string[] = [], startPolicy: StartPolicy = 'always') {
    const url = env['HEED_URL']?.replace(/\/+$/, '') || undefined;
    this.home = new Home(env['HEED_HOME']);
    this.conversations = new Conversations(
      this.home,
      sessionVariables.map((name) => env[name]),
    );
    this.remoteUrl = url === this.home.readDaemonInfo()?.url ? undefined : url;
    this.enrolments = new Enrolments(this.home, this.remoteUrl);
    this.#agentToken = env['HEED_TOKEN']?.trim() || undefined;
    this.#startPolicy = startPolicy;
    this.withStartPolicy = (policy) => new Connection(env, sessionVariables, policy);
  }

  async resolveUrl(signal?: AbortSignal): Promise<string> {
    const info = this.remoteUrl || this.#daemon ? undefined : this.home.readDaemonInfo();
    if (info && isProcessRunning(info.pid) && !shouldReplaceDaemon(info)) this.#daemon = info;
    return this.remoteUrl ?? this.#daemon?.url ?? this.#startDaemon(signal);
  }

  createCall(token: string | undefined, session?: string): Call {
    return (name, body, signal) => this.#callOperation(name, { body, token, session, signal }) as never;
  }

  /** Returns `HEED_TOKEN`, or else the agent token of the project that contains `directory`. */
  findAgentToken(directory: string): string | undefined {
    if (this.#agentToken === undefined) return this.enrolments.findNearest(directory)?.agent_token;
    if (isAgentToken(this.#agentToken)) return this.#agentToken;
    const message =
      "HEED_TOKEN may hold only an agent's token, because agents inherit the environment. A person passes --token-stdin.";
    throw new Refusal('not_permitted', message);
  }

  createAgentCall(directory: string, session = this.defaultSession): Call {
    const token = this.findAgentToken(directory);
    if (token) return this.createCall(token, session);
    throw new Refusal(
      'unauthenticated',
      `${directory} is not in a project that Heed knows. A person can run \`heed init\` there, or \`heed projects move\` if the project has moved.`,
    );
  }

  async #startDaemon(signal: AbortSignal | undefined): Promise<string> {
    const startPolicy = this.#startPolicy;
    if (startPolicy === 'never' || startPolicy === 'after-crash') {
      const info = this.home.readDaemonInfo();
      if (info && isProcessRunning(info.pid)) return (this.#daemon = info).url;
      if (!info || startPolicy === 'never')
        throw new Refusal('daemon_unavailable', 'The daemon has stopped. Any `heed` command starts it.');
    }
    try {
      return (this.#daemon = await ensureDaemon(this.home, { signal, backsOff: startPolicy === 'unless-failed' })).url;
    } catch (error) {
      // Restarts the grace period, so that a wait does not spawn a failing daemon at every retry.
      if (this.#disconnect && error instanceof Refusal)
        this.#disconnect = { ...this.#disconnect, timeMs: Date.now(), startError: error };
      throw error;
    }
  }

  async #callOperation(name: OperationName, request: JsonRequest, isRetry = false): Promise<unknown> {
    if (WAIT_OPERATIONS.has(name) && this.#shouldDeferRestart())
      throw this.#disconnect?.startError ?? new Refusal('daemon_unavailable', 'The daemon has stopped.');
    const url =
      isRetry && !this.remoteUrl ? await this.#startDaemon(request.signal) : await this.resolveUrl(request.signal);
    const headers = getLocalityHeaders(this.home, this.remoteUrl);
    const transport = this.remoteUrl ? undefined : createHomeTransport(this.home);
    try {
      const reply = await requestOperation(url, name, { ...request, headers, transport });
      this.#disconnect = undefined;
      return reply;
    } catch (error) {
      if ((error instanceof Refusal && !isTimeoutError(error)) || request.signal?.aborted) throw error;
      const wasNeverSent = getErrorCode(error) === 'ECONNREFUSED' || (error as { reusedSocket?: boolean }).reusedSocket;
      if (this.#daemon && getErrorCode(error) !== 'ECONNREFUSED')
        this.#disconnect ??= { pid: this.#daemon.pid, timeMs: Date.now() };
      this.#daemon = undefined;
      if (isTimeoutError(error)) throw error;
      if (wasNeverSent && !isRetry) return this.#callOperation(name, request, true);
      const hint =
        isNetworkDenied(error) && isSandboxed(this.home) ? ` This sandbox denies the network. ${NETWORK_HINT}` : '';
      throw new Refusal(
        'daemon_unavailable',
        `The daemon at ${url} cannot be reached: ${getErrorMessage(error)}.${hint}`,
      );
    }
  }

  /** A disconnected wait must not undo `heed stop`, or race another process that is restarting the daemon. */
  #shouldDeferRestart(): boolean {
    // A sandboxed process starts no daemon, and the delay could make a command's supervisor seem to have vanished.
    if (!this.#disconnect || isSandboxed(this.home)) return false;
    const info = this.home.readDaemonInfo();
    return !info || (info.pid === this.#disconnect.pid && Date.now() - this.#disconnect.timeMs < RESTART_GRACE_MS);
  }
}

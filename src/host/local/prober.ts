import type { LocalGetGrant, PortOwnerGrant } from '../../contract/local-grants.ts';
import type { LocalGetReply, LocalProbe, LocalQuery, LocalReading, PortOwner } from '../../contract/local-probe.ts';
import { CallError } from '../call-error.ts';
import { sendLocalGet } from './http-get.ts';
import { readPortState } from './port-state.ts';
import { readProcessStatus } from './process-identity.ts';

const GET_TIMEOUT_MS = 10_000;

/** Decides which loopback requests are permitted, and whose server answers them. */
export interface PortPolicy {
  /** Whether the daemon itself listens on `port`. */
  isOwnPort(port: number): boolean;
  /** Whether the agent may learn if a response from the granted port contains a text. */
  canSearchBody(agentId: string, grant: LocalGetGrant): Promise<boolean>;
  findOwner(agentId: string, grant: PortOwnerGrant): Promise<PortOwner>;
}

/** Reads the state of ports and processes, for checks and for the poller. */
export class LocalProber implements Disposable {
  readonly policy: PortPolicy;
  readonly #shutdown = new AbortController();

  constructor(policy: PortPolicy) {
    this.policy = policy;
  }

  async read(probe: LocalQuery): Promise<LocalReading> {
    if (probe.kind === 'owner') return this.policy.findOwner(probe.agentId, probe);
    if (probe.kind === 'process') return readProcessStatus(probe);
    return probe.kind === 'port' ? readPortState(probe.port) : this.#sendGet(probe);
  }

  [Symbol.dispose](): void {
    this.#shutdown.abort();
  }

  #sendGet(probe: LocalProbe & { kind: 'get' }): Promise<LocalGetReply> {
    const { agentId, port, path, text } = probe;
    if (this.policy.isOwnPort(port)) throw new CallError('denied', `port ${port} is Heed's own port`);
    // `AbortSignal.timeout` would wake the daemon once more after every request.
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), GET_TIMEOUT_MS);
    return sendLocalGet({
      port,
      path,
      signal: AbortSignal.any([this.#shutdown.signal, timeout.signal]),
      text,
      canSearchBody: () => this.policy.canSearchBody(agentId, probe),
    }).finally(() => clearTimeout(timer));
  }
}

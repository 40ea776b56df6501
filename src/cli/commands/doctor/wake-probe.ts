import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { acknowledgeItems } from '../../../client/reservation.ts';
import { findTemplate, setWatch } from '../../../client/set-watch.ts';
import type { Call, Reply } from '../../../contract/operations/index.ts';
import { generateId } from '../../../core/digest.ts';
import { createFile } from '../../../core/write-file.ts';

const NOTE = 'This is a delivery test from `heed doctor --wake`. It needs no action and no reply.';
/** Limits how long the watch outlives a command that is killed. */
const LIFETIME = '2m';

export type DeliveryState = 'offered' | 'reserved' | 'acknowledged';

/** A watch on a temporary file, on behalf of one conversation. Disposal removes the file, the watch and its item. */
export class WakeProbe {
  readonly path: string;
  readonly #call: Call;
  readonly #session: string;
  #watchId: string | undefined;

  /** The file is in `directory`, because a watch may read only the project. */
  constructor(call: Call, session: string, directory: string) {
    this.#call = call;
    this.#session = session;
    this.path = join(directory, `.${generateId('heed-doctor', 12)}`);
  }

  /** Resolves after the watch's first check. */
  async setWatch(): Promise<Reply<'flow.get'>> {
    const watch = await setWatch(this.#call, await findTemplate(this.#call, 'file'), {
      params: { path: this.path },
      lifetime: LIFETIME,
      note: NOTE,
      session: this.#session,
      workingDirectory: undefined,
    });
    this.#watchId = watch.flow_id;
    return watch;
  }

  /** The file has content, because the template waits longer before it reports an empty one. */
  writeFile(): void {
    createFile(this.path, `${NOTE}\n`);
  }

  getWatch(): Promise<Reply<'flow.get'>> {
    return this.#call('flow.get', { flow_id: this.#watchId ?? '' });
  }

  /** Requires a stored item. The session stops listing it when it is reserved, and the agent when it is acknowledged. */
  async getDeliveryState(): Promise<DeliveryState> {
    if ((await this.#listUnreadSeqs(this.#session)).length > 0) return 'offered';
    return (await this.#listUnreadSeqs(undefined)).length > 0 ? 'reserved' : 'acknowledged';
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const [flow_id, session] = [this.#watchId, this.#session];
    rmSync(this.path, { force: true });
    if (flow_id === undefined) return;
    await this.#call('flow.instance.end', { flow_id, session });
    await acknowledgeItems(this.#call, { session, seqs: await this.#listUnreadSeqs(undefined) });
  }

  /** Reads without `consumer`, so that the read neither holds the item nor supersedes the conversation's waiter. */
  async #listUnreadSeqs(session: string | undefined): Promise<number[]> {
    const { items } = await this.#call('inbox.wait', { flow_id: this.#watchId, session, timeout_ms: 0 });
    return items.map(({ seq }) => seq);
  }
}

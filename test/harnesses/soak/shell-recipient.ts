import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';
import { MINUTE, SECOND } from '../../../src/core/duration.ts';
import { buildWatchArgs, fireNotice } from './notices.ts';

/** A shell with no session. It always has a `heed wait` running, which competes with the conversations' hooks. */
export class ShellRecipient {
  #heed;
  #outputs = [];
  #isOpen = true;

  constructor(heed, notices) {
    Object.assign(this, { directory: heed.project, notices });
    this.#heed = heed;
    onTestFinished(() => void (this.#isOpen = false));
    void this.#repeatWait();
  }

  readInputs() {
    return this.#outputs.map(({ stdout }) => stdout).join('\n');
  }

  async run(random) {
    for (const notice of this.notices) {
      // The command fails if the daemon is killed during it.
      await vi.waitUntil(async () => (await this.#heed.run(buildWatchArgs(notice))).status === 0, { timeout: MINUTE });
      await sleep(random.nextInt(3 * SECOND));
      fireNotice(Object.assign(notice, { surface: 'shell with no session', arrival: 'by heed wait' }), this.directory);
    }
  }

  async #repeatWait() {
    while (this.#isOpen) {
      const { output, done } = this.#heed.start(['wait', '--timeout', '1h']);
      this.#outputs.push(output);
      await done;
    }
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { vi } from 'vitest';
import { Conversations } from '../../../src/client/conversations.ts';
import { Home } from '../../../src/client/home.ts';
import { MINUTE, SECOND } from '../../../src/core/duration.ts';
import { buildWatchArgs, fireNotice, parseDeliveries } from './notices.ts';

const NOTICES_PER_BATCH = 8;
const MAX_SET_ATTEMPTS = 10;
/** Heed wakes a conversation at most this often in five minutes. */
const MAX_WAKES = 10;
/** Exceeds the longest lease, plus the restart of a waiter and of the daemon. */
const WAKE_TIMEOUT_MS = 40 * SECOND;
/** A turn has many tool calls, each of which may have to restart the daemon. */
const TURN_TIMEOUT_MS = 3 * MINUTE;
const POLL_MS = 20;

const buildWatchStep = (notice) =>
  notice.surface === 'mcp'
    ? { mcp: 'watch_create', input: { template: 'file', params: { path: notice.name }, note: notice.note } }
    : { shell: `heed ${buildWatchArgs(notice).join(' ')}` };

/** A conversation of a real harness, and the user who prompts it. */
export class ConversationRecipient {
  #conversation;
  #records;

  constructor(heed, driver, conversation, notices) {
    Object.assign(this, { harness: driver.name, directory: conversation.cwd, notices });
    this.#conversation = conversation;
    this.#records = new Conversations(new Home(heed.home), []);
  }

  readInputs() {
    return this.#conversation.readInputs();
  }

  /** Sets the watches in batches. Of each batch, some fire during a turn and the others in a burst after it. */
  async run(random) {
    for (const [index, notice] of this.notices.entries()) notice.surface = index % 2 === 0 ? 'shell' : 'mcp';
    for (let offset = 0; offset < this.notices.length; offset += NOTICES_PER_BATCH) {
      const batch = this.notices.slice(offset, offset + NOTICES_PER_BATCH);
      await this.#setWatches(batch);
      const shuffled = random.shuffle(batch);
      const busyNotices = shuffled.splice(0, Math.floor(batch.length / 2));
      await this.#fireDuringTurn(busyNotices, random);
      await sleep(random.nextInt(SECOND));
      for (const notice of shuffled) fireNotice(Object.assign(notice, { firedWhile: 'idle' }), this.directory);
      await this.#waitForWakes(batch);
    }
  }

  /** Gives the hooks a turn in which to deliver what is left. */
  flush() {
    return this.#runTurn([]);
  }

  /** Calls `onEnd` just before the model ends the turn. */
  async #runTurn(steps, onEnd) {
    let hasEnded = false;
    await this.#conversation.startTurn(...steps, () => {
      onEnd?.();
      hasEnded = true;
    });
    await vi.waitUntil(() => hasEnded, { timeout: TURN_TIMEOUT_MS, interval: POLL_MS });
    await this.#conversation.waitUntilIdle();
  }

  /** A tool call fails if the daemon is killed during it. Setting the same watch again is idempotent. */
  async #setWatches(notices) {
    let unsetNotices = notices;
    for (let attempt = 1; unsetNotices.length > 0; attempt++) {
      await this.#runTurn(unsetNotices.map(buildWatchStep));
      unsetNotices = unsetNotices.filter(({ name }) => !this.readInputs().includes(`${name} does not exist`));
      if (unsetNotices.length > 0 && attempt === MAX_SET_ATTEMPTS)
        throw new Error(`${this.harness} failed to watch ${unsetNotices[0].name} in ${attempt} attempts.`);
    }
  }

  /** Fires each notice before a tool call, or before the end of the turn, where it races with the stop hooks. */
  async #fireDuringTurn(notices, random) {
    const fireWhileBusy = (notice) => fireNotice(Object.assign(notice, { firedWhile: 'busy' }), this.directory);
    const finalNotice = random.isOneIn(2) ? notices.at(-1) : undefined;
    const toolSteps = notices
      .filter((notice) => notice !== finalNotice)
      .map((notice) => () => {
        fireWhileBusy(notice);
        return { shell: `sleep ${random.nextInt(500) / SECOND}` };
      });
    await this.#runTurn(toolSteps, () => {
      for (const notice of this.#listArrivedNotices(notices)) notice.arrival = 'during the turn';
      if (finalNotice) fireWhileBusy(finalNotice);
    });
  }

  #listArrivedNotices(notices) {
    const names = new Set(parseDeliveries(this.readInputs()).map(({ name }) => name));
    return notices.filter(({ name, arrival }) => !arrival && names.has(name));
  }

  #findWakeObstacle(deadline) {
    if (this.#records.findBySession(this.#conversation.sessionId)?.wakes?.length >= MAX_WAKES) return 'wake limit';
    return performance.now() > deadline ? 'no wake before the timeout' : undefined;
  }

  /** Sends no prompt until `notices` have arrived, or no wake can be expected. */
  async #waitForWakes(notices) {
    const deadline = performance.now() + WAKE_TIMEOUT_MS;
    let obstacle;
    while (!obstacle && notices.some(({ arrival }) => !arrival)) {
      await sleep(POLL_MS);
      for (const notice of this.#listArrivedNotices(notices)) {
        notice.arrival = notice.firedWhile === 'idle' ? 'by a wake, with no prompt' : 'after the turn, with no prompt';
        if (notice.firedWhile === 'idle') notice.wakeLatencyMs = performance.now() - notice.firedAt;
      }
      obstacle = this.#findWakeObstacle(deadline);
    }
    for (const notice of notices) notice.arrival ??= `delayed (${this.harness}, ${obstacle})`;
    await this.#conversation.waitUntilIdle();
  }
}

import { computeWatchId } from '../../src/contract/hashes.ts';
import { parseDurationOrThrow } from '../../src/core/duration.ts';

export const createRefusedReply = (code) => ({ refused: code });

/**
 * The reference model of one template's watches, without a store, a scheduler or crashes. A method that models an
 * operation returns the reply fields that the contract specifies.
 */
export class WatchModel {
  watches = new Map();
  /** Called when a watch resolves, or stops without an outcome. */
  onOutcome = (_watch, _isMet) => {};
  #eventKeys = new Set();

  /** `template` has `id`, `limits`, `epochs` by version, and `interval` unless it is event-triggered. */
  constructor(template, clock) {
    this.template = template;
    this.clock = clock;
    this.approvedVersions = new Set(template.epochs.keys());
  }

  get all() {
    return [...this.watches.values()];
  }

  get live() {
    return this.all.filter(({ phase }) => phase === 'open');
  }

  getWatchState({ phase, revoked, disabledBy }) {
    if (phase !== 'open') return phase;
    if (revoked) return 'revoked';
    return disabledBy ? 'disabled' : 'enabled';
  }

  /** `publisherId` is an agent's id, or undefined for the operator. */
  listSubscribers(publisherId, key) {
    return this.all.filter(
      (watch) =>
        this.getWatchState(watch) === 'enabled' && watch.key === key && (publisherId ?? watch.agent) === watch.agent,
    );
  }

  instantiate({ agent, key, version, expires_in }, id = computeWatchId(this.template.id, agent, { key })) {
    const { max_per_agent, max_live, max_lifetime } = this.template.limits;
    if (!this.approvedVersions.has(version)) return createRefusedReply('package_not_approved');
    if (parseDurationOrThrow(expires_in) > parseDurationOrThrow(max_lifetime))
      return createRefusedReply('lifetime_too_long');
    const existing = this.watches.get(id);
    const watch = existing ?? {
      id,
      agent,
      key,
      expiresAt: 0,
      incarnation: 0,
      epoch: 1,
      count: 0,
      changes: [],
      unreadItems: [],
    };
    const expiresAt = Math.max(this.clock.now() + parseDurationOrThrow(expires_in), watch.expiresAt);

    if (watch.phase !== 'open') {
      const { live } = this;
      if (live.length >= max_live || live.filter((other) => other.agent === agent).length >= max_per_agent)
        return createRefusedReply('instance_limit_reached');
      this.watches.set(id, Object.assign(watch, { version, expiresAt }));
      this.#openWatch(watch);
    } else if (watch.revoked || version !== watch.version || expiresAt !== watch.expiresAt) {
      if (watch.revoked) watch.dueAt = this.clock.now();
      this.#recordChange(Object.assign(watch, { version, expiresAt, revoked: false }), 'extended');
    }
    return { flow_id: id, agent_id: agent, version, expires_at: expiresAt, new: !existing };
  }

  end(watch, callerKind) {
    if (watch.phase === 'ended') return { ended: false };
    if (callerKind === 'operator' && watch.phase === 'open') watch.unreadItems.push({ kind: 'ended' });
    this.#closeWatch(watch, 'ended');
    return { ended: true };
  }

  disable(watch, callerKind) {
    const changed = watch.phase === 'open' && !watch.disabledBy;
    if (watch.phase === 'open' && watch.disabledBy !== 'operator') watch.disabledBy = callerKind;
    if (changed) watch.unreadItems.push({ kind: 'disabled' });
    return { changed, state: this.getWatchState(watch) };
  }

  enable(watch, callerKind) {
    if (watch.disabledBy === 'operator' && callerKind !== 'operator') return createRefusedReply('not_permitted');
    const changed = Boolean(watch.disabledBy);
    if (changed) Object.assign(watch, { disabledBy: undefined, dueAt: this.clock.now() });
    return { changed, state: this.getWatchState(watch) };
  }

  revoke(version) {
    this.approvedVersions.delete(version);
    const stopped = this.live.filter((watch) => watch.version === version && !watch.revoked);
    for (const watch of stopped) {
      watch.revoked = true;
      watch.unreadItems.push({ kind: 'revoked' });
      this.onOutcome(watch, false);
    }
    return { stopped: stopped.length };
  }

  publish(publisherId, events) {
    const counts = { accepted: 0, overflowed: 0, duplicates: 0 };
    for (const event of events) {
      const scopedKey = `${publisherId} ${event.event_key}`;
      const isNew = !this.#eventKeys.has(scopedKey);
      this.#eventKeys.add(scopedKey);
      counts[isNew ? 'accepted' : 'duplicates']++;
      if (isNew) for (const watch of this.listSubscribers(publisherId, event.headers.key)) watch.queue.push(event);
    }
    return counts;
  }

  /** Processes the expiries, events and scheduled checks that are due. */
  processDueWork() {
    const now = this.clock.now();
    for (const watch of this.live) {
      if (watch.expiresAt <= now) {
        watch.unreadItems.push({ kind: 'expired' });
        this.#closeWatch(watch, 'expired');
      }
      if (this.getWatchState(watch) !== 'enabled') continue;
      while (watch.queue.length > 0) this.processNextEvent(watch);
      if (this.template.interval) this.#processSchedule(watch, parseDurationOrThrow(this.template.interval), now);
    }
  }

  processNextEvent(watch) {
    const { event_key, body } = watch.queue.shift();
    this.#runCheck(watch, event_key, body);
  }

  /** Missed due times fire once, as the latest. A backward clock jump delays a check by at most `intervalMs`. */
  #processSchedule(watch, intervalMs, now) {
    watch.dueAt = Math.min(watch.dueAt, now + intervalMs);
    if (watch.dueAt > now) return;
    const latestDueAt = now - ((now - watch.dueAt) % intervalMs);
    watch.dueAt = latestDueAt + intervalMs;
    this.#runCheck(watch, latestDueAt, {});
  }

  /** Models the template's script. */
  #runCheck(watch, cause, { outcome, end }) {
    const { version } = watch;
    const epoch = this.template.epochs.get(version);
    Object.assign(watch, { count: epoch === watch.epoch ? watch.count + 1 : 1, epoch });
    watch.unreadItems.push({ kind: 'digest', cause, version, count: watch.count, ...(outcome && { outcome }) });
    if (outcome) {
      watch.resolved = true;
      this.onOutcome(watch, outcome === 'met');
    }
    if (end && !watch.resolved) watch.unreadItems.push({ kind: 'ended' });
    if (end) this.end(watch);
  }

  #openWatch(watch) {
    this.#recordChange(watch, watch.phase === 'expired' ? 'extended' : 'created');
    Object.assign(watch, { phase: 'open', revoked: false, resolved: false, queue: [], dueAt: this.clock.now() });
    watch.incarnation++;
    if (watch.disabledBy === 'operator') watch.unreadItems.push({ kind: 'disabled' });
    else watch.disabledBy = undefined;
  }

  #closeWatch(watch, phase) {
    this.#recordChange(Object.assign(watch, { phase, queue: [] }), phase);
    this.onOutcome(watch, false);
  }

  #recordChange({ changes, version, expiresAt }, change) {
    changes.push({ change, version, expires_at: expiresAt });
  }
}

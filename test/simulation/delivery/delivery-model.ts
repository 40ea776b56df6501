/** The subscribers and consumers that are not sessions. */
export const SHELL = { name: 'the shell' };
export const PERSON = { name: 'a person' };

const isSession = (party) => party !== SHELL && party !== PERSON;
const canInherit = (heir, owner) => heir.worktree === owner.worktree && heir.startedAt > owner.lastTurnAt;

/**
 * The reference model of ownership and reservations. A notice is one subscriber's copy of an item. The rules do not say
 * which of several eligible sessions inherits, so the model gives the set of consumers that may be offered a notice.
 */
export class DeliveryModel {
  sessions = [];
  /** Each has `key`, and `notes`, which maps a subscriber to its note. */
  watches = [];
  notices = [];
  #eventKeys = new Set();

  constructor(clock) {
    this.clock = clock;
  }

  get openSessions() {
    return this.sessions.filter(({ isOpen }) => isOpen);
  }

  get consumers() {
    return [SHELL, ...this.openSessions];
  }

  /** Starts `session`, resumes it or records its turn. */
  openSession(session) {
    if (!this.sessions.includes(session)) this.sessions.push(Object.assign(session, { startedAt: this.clock.now() }));
    Object.assign(session, { isOpen: true, lastTurnAt: this.clock.now() });
  }

  closeSession(session) {
    Object.assign(session, { isOpen: false, hasEnded: true });
  }

  subscribe(watch, subscriber, note) {
    if (!this.watches.includes(watch)) this.watches.push(watch);
    watch.notes.set(subscriber, note);
  }

  /** The item's title is `eventKey`. */
  fire(watch, eventKey) {
    if (this.#eventKeys.has(eventKey)) return { accepted: 0 };
    this.#eventKeys.add(eventKey);
    const createNotice = (fields) => ({ title: eventKey, isRead: false, leases: [], deliveryCount: 0, ...fields });
    const notices = Array.from(watch.notes, ([subscriber, note]) => createNotice({ subscriber, note }));
    this.notices.push(...notices);
    // The shell may read an item of sessions that have ended. It gets no note, and consumes only a copy of its own.
    if (isSession(notices[0].subscriber)) this.notices.push(createNotice({ subscriber: SHELL, originals: notices }));
    return { accepted: 1 };
  }

  isReserved({ leases }) {
    return leases.some(({ until, releasedAt }) => releasedAt === undefined && this.clock.now() < until);
  }

  isAvailable(notice) {
    return !notice.isRead && !this.isReserved(notice);
  }

  /** Returns the valid values of `repeat`. A release after the lease has expired may or may not clear the mark. */
  listRepeatMarks({ leases }) {
    if (leases.some(({ releasedAt }) => releasedAt === undefined)) return [true];
    return leases.some(({ releasedAt, until }) => releasedAt >= until) ? [true, false] : [false];
  }

  isInherited({ subscriber }, consumer) {
    return isSession(subscriber) && subscriber !== consumer;
  }

  /** Returns the consumers that may be offered `notice`. */
  listAllowedConsumers({ subscriber, originals }) {
    if (originals) return this.#isOrphaned(originals) ? [SHELL] : [];
    if (subscriber === PERSON) return this.consumers;
    if (subscriber === SHELL || subscriber.isOpen) return [subscriber];
    return this.#listSuccessors(subscriber).filter(({ isOpen }) => isOpen);
  }

  /** Returns the consumers of which at least one must be offered `notice`. It is empty if the notice can wait. */
  listRequiredConsumers(notice) {
    const { subscriber, originals, mayBeRead } = notice;
    if (mayBeRead) return [];
    if (subscriber === PERSON) return this.openSessions;
    const canWait = originals || (isSession(subscriber) && !subscriber.isOpen && !this.#hasHeir(subscriber));
    return canWait ? [] : this.listAllowedConsumers(notice);
  }

  /** Whether some of `notices` are unread, and no live session is waiting for any of those. */
  #isOrphaned(notices) {
    const unreadNotices = notices.filter(({ isRead }) => !isRead);
    return unreadNotices.length > 0 && unreadNotices.every((notice) => this.listRequiredConsumers(notice).length === 0);
  }

  /** An heir that has ended passes its notices on only to its own heir. A resumed session need not inherit. */
  #hasHeir(session) {
    const successors = this.#listSuccessors(session);
    const formerOwners = [session, ...successors.filter(({ isOpen }) => !isOpen)];
    return successors.some((heir) => !heir.hasEnded && formerOwners.every((owner) => canInherit(heir, owner)));
  }

  #listSuccessors(owner) {
    return this.sessions.filter((session) => canInherit(session, owner));
  }

  /** Returns the lease, which covers those of `notices` that are available. */
  reserve(notices, leaseMs) {
    const lease = { until: this.clock.now() + leaseMs, notices: notices.filter((notice) => this.isAvailable(notice)) };
    for (const notice of lease.notices) notice.leases.push(lease);
    return lease;
  }

  release(lease) {
    lease.releasedAt ??= this.clock.now();
  }

  /** An heir whose lease another consumer has taken over counts as crashed, so its acknowledgement is optional. */
  acknowledge(lease, consumer) {
    for (const notice of lease.notices) {
      if (this.isInherited(notice, consumer) && notice.leases.at(-1) !== lease) notice.mayBeRead = true;
      else notice.isRead = true;
    }
  }
}

import { createDirectory, createTempDirectory } from './files.ts';
import { createClock, createClockFixture } from './fixtures/clock.ts';
import { startDaemonFixture } from './fixtures/daemon.ts';
import { createInboxFixture } from './fixtures/inbox.ts';
import { createPrincipalFixture } from './fixtures/principals.ts';
import { createProcedureFixture } from './fixtures/procedures.ts';
import { createWatchFixture } from './fixtures/watches.ts';

export { START } from './fixtures/clock.ts';
export { NO_NETWORK } from './fixtures/daemon.ts';
export { getRefusal, getRefusalCode, getRefusalMessage } from './refusals.ts';

/** An in-process daemon with a real store and sandbox, an operator, one agent, and a directory that it may watch. */
export async function createTestDaemon({ realTime = false, starters = false, ...daemonOptions } = {}) {
  const baseDirectory = createTempDirectory();
  const root = createDirectory(baseDirectory, 'project');
  const home = createDirectory(baseDirectory, 'home');
  const clock = createClock(realTime);
  const daemon = await startDaemonFixture(home, clock, daemonOptions);
  const principals = await createPrincipalFixture(daemon, { root, starters });
  const watches = createWatchFixture(principals);
  const inbox = createInboxFixture(principals);
  const procedures = createProcedureFixture(principals);
  const time = createClockFixture(daemon, clock);

  async function joinCluster(daemonId) {
    const peerHome = createDirectory(baseDirectory, daemonId);
    const peer = await daemon.startPeer(daemonId, peerHome);
    return {
      home: peerHome,
      leave: peer.stop,
      store: peer.store,
      handlers: peer.handlers,
      ...principals.createPeerCallers(peer),
    };
  }

  return {
    baseDirectory,
    root,
    home,
    clock,
    get store() {
      return daemon.store;
    },
    get handlers() {
      return daemon.handlers;
    },
    errors: daemon.loggedErrors,
    database: daemon.database,
    executeSql: daemon.database.query,
    dumpTables: daemon.dumpTables,
    restartDaemon: daemon.restartDaemon,
    joinCluster,
    ...principals,
    ...watches,
    ...inbox,
    ...procedures,
    ...time,
  };
}

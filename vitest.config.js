import { defineConfig } from 'vitest/config';
import { initdbPath } from './test/support/programs.ts';
import { LongFilesFirstSequencer } from './test/support/sequencer.ts';

const everywhere = {
  // These bound real processes on a busy machine. No test asserts how long anything takes.
  testTimeout: 120_000,
  hookTimeout: 60_000,
  // Most polls are a request or a process, so a shorter interval takes CPU time from the work that they wait for.
  expect: { poll: { timeout: 20_000, interval: 30 } },
  isolate: false,
};

const sqlite = {
  name: 'sqlite',
  include: ['{src,templates,test}/**/*.test.ts'],
  exclude: ['test/{postgres,harnesses}/**'],
};

/** Whatever queries the store runs on both databases. */
const postgres = {
  name: 'postgres',
  include: [
    'src/{access,bus,daemon,engine,inbox,procedures,store,tray,watches}/**/*.test.ts',
    'test/postgres/*.test.ts',
  ],
  exclude: [
    '**/sqlite*.test.ts',
    // These test paths, git, scripts and formats, and would spend minutes of CI on the same few queries.
    'src/engine/{sandbox,changes}/**',
    'src/procedures/{format,change,runs/artifacts}/**',
    'src/procedures/runs/{earlier-evidence,proof,red-green,report,sign-offs,unearned-proof}.test.ts',
    'src/procedures/{catalog/catalog,mirror/mirror,privacy}.test.ts',
    'src/watches/bounds/isolation.test.ts',
    'src/watches/instances/{dry-run,param-values}.test.ts',
    // Other files run every statement that these do.
    'src/engine/{events/batched-events,events/matching,scheduler/schedule}.test.ts',
    'src/procedures/catalog/{starters/starters,proposal-base}.test.ts',
    'src/procedures/runs/worktree/snapshot-cache.test.ts',
    'src/watches/{bounds/allowed-ports,instances/expiry,sessions/session-watch}.test.ts',
    'src/watches/templates/{card-completeness,summary,registration,proposals,bundled/bundled}.test.ts',
  ],
  globalSetup: 'test/support/provide-postgres.ts',
};

export default defineConfig({
  test: {
    globalSetup: ['test/support/announce-skips.ts', 'test/support/provide-cache-directory.ts'],
    reporters: ['dot'],
    // Most tests spend part of their time waiting for another process.
    maxWorkers: 4,
    sequence: { sequencer: LongFilesFirstSequencer },
    projects: (initdbPath ? [sqlite, postgres] : [sqlite]).map((project) => ({ test: { ...everywhere, ...project } })),
  },
});

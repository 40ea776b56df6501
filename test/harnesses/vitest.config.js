import { defineConfig } from 'vitest/config';

/** scripts/test.js runs these tests in a network namespace. */
export default defineConfig({
  test: {
    include: ['test/harnesses/*.test.ts'],
    // These take minutes, so only `npm run soak -- harnesses` and `npm run bench` run them.
    exclude: [
      ...(process.env.HEED_SOAK_NOTICES ? [] : ['test/harnesses/soak.test.ts']),
      ...(process.env.HEED_BENCH_HARNESSES ? [] : ['test/harnesses/{wake-latency,outage-delay}.test.ts']),
    ],
    globalSetup: 'test/support/provide-cache-directory.ts',
    reporters: ['dot'],
    maxWorkers: 2,
    testTimeout: 180_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
    // Codex's sandbox can write to the system's temporary directory, and a real home is outside it.
    env: { TMPDIR: '/var/tmp' },
  },
});

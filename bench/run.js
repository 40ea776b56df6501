// `npm run bench [-- NAME... --peers]` measures Heed through its public interfaces, with fsync on. An incorrect result
// fails the run; a missed target does not. `--peers` runs the comparisons with other programs instead.
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { benchmarkCapture } from './capture.js';
import { COMPARISONS, DEFAULT_COMPARISONS } from './comparisons.js';
import { benchmarkFleet } from './fleet.js';
import { benchmarkFootprint } from './footprint.js';
import { benchmarkHarnesses, benchmarkOutages } from './harnesses.js';
import { benchmarkHub } from './hub.js';
import { SCALE } from './measure.js';
import { IS_ISOLATED, rerunIsolated } from './peers/isolation.js';
import { benchmarkPostgres } from './postgres.js';
import { benchmarkProcedures } from './procedures.js';
import { benchmarkProof } from './proof.js';
import { benchmarkRough } from './rough.js';
import { benchmarkSharedProcedures } from './shared-procedures.js';
import { benchmarkStartup } from './startup.js';
import { benchmarkChecks, benchmarkEvents } from './w1.js';
import { benchmarkWakeLatency } from './wake.js';
import { benchmarkWeb } from './web.js';
import { benchmarkWide } from './wide.js';
import { benchmarkHashing, benchmarkWorktrees } from './worktrees.js';

const BENCHMARKS = {
  events: benchmarkEvents,
  check: benchmarkChecks,
  wake: benchmarkWakeLatency,
  harnesses: benchmarkHarnesses,
  outages: benchmarkOutages,
  start: benchmarkStartup,
  procedures: benchmarkProcedures,
  shared: benchmarkSharedProcedures,
  proof: benchmarkProof,
  worktrees: benchmarkWorktrees,
  hashing: benchmarkHashing,
  web: benchmarkWeb,
  capture: benchmarkCapture,
  hub: benchmarkHub,
  rough: benchmarkRough,
  wide: benchmarkWide,
  postgres: benchmarkPostgres,
  footprint: benchmarkFootprint,
  fleet: benchmarkFleet,
};

const { values, positionals: requestedNames } = parseArgs({
  options: { peers: { type: 'boolean' } },
  allowPositionals: true,
});
const [kind, groups, defaultNames] = values.peers
  ? ['comparison', COMPARISONS, DEFAULT_COMPARISONS]
  : ['benchmark', BENCHMARKS, Object.keys(BENCHMARKS)];
const unknownName = requestedNames.find((name) => !Object.hasOwn(groups, name));
if (unknownName) throw new Error(`Unknown ${kind} "${unknownName}". Valid names: ${Object.keys(groups).join(', ')}`);
if (values.peers && !IS_ISOLATED) process.exit(rerunIsolated());

console.log(`${cpus().length} cores (${cpus()[0].model}), Node ${process.versions.node}`);
if (SCALE < 1) console.log(`At ${SCALE} of full size, so these figures do not count against the targets.`);
for (const name of requestedNames.length > 0 ? requestedNames : defaultNames) {
  console.log();
  await groups[name]();
}

// Compares Heed with its peers in the same run. The targets are ratios, so they are independent of the machine.
import { withDaemon } from './daemon.js';
import { benchmarkFootprint, reportFootprint } from './footprint.js';
import { runInterleaved, formatLatencies, getMedian, reportResult, reportRatio } from './measure.js';
import { runScript, withPeer } from './peers/processes.js';
import { withRuler } from './peers/ruler.js';
import { HEED_ON_POSTGRES, withHeedOnPostgres } from './postgres.js';
import { importProcedures, timeOneProjection, timeUncachedProjection } from './procedures.js';
import { LOAD_LABELS, measureSpeeds } from './w1-speed.js';
import { withHeed } from './w1.js';

function compareRates(label, heed, peer, targets) {
  for (const [name, atLeast] of Object.entries(targets))
    reportRatio(`${label}: rate ${LOAD_LABELS[name]}`, heed.perSecond[name], peer.perSecond.unbatched, { atLeast });
}

async function compareEvents() {
  const { Heed: heed, ...peers } = await withHeed((Heed) =>
    withPeer('Restate', (Restate) => withPeer('DBOS', (DBOS) => measureSpeeds({ Heed, Restate, DBOS }))),
  );
  compareRates('Heed against Restate', heed, peers.Restate, { batched: 10, unbatched: 4 });
  const [[name, fastestPeer]] = Object.entries(peers).toSorted(
    ([, a], [, b]) => getMedian(a.serialMs) - getMedian(b.serialMs),
  );
  reportRatio(`Heed against the best that ran, ${name}: time for one`, heed.serialMs, fastestPeer.serialMs, {
    atMost: 0.5,
  });
}

async function comparePostgres() {
  const speeds = await withHeedOnPostgres((heed) =>
    withPeer('DBOS', (DBOS) => measureSpeeds({ [HEED_ON_POSTGRES]: heed, DBOS })),
  );
  if (speeds)
    compareRates(`${HEED_ON_POSTGRES} against DBOS`, speeds[HEED_ON_POSTGRES], speeds.DBOS, {
      batched: 5,
      unbatched: 5,
    });
}

async function compareProjection(daemon, count, selector) {
  const projectWithHeed = () => timeOneProjection(daemon, count, selector);
  await projectWithHeed();
  const [heed, uncached, ruler] = await withRuler(daemon, count, (projectWithRuler) =>
    runInterleaved(9, [projectWithHeed, () => timeUncachedProjection(daemon, count, selector), projectWithRuler]),
  );
  reportResult(`Heed: project ${count} as skills, to two directories`, formatLatencies(heed));
  reportResult(`ruler: project ${count} as skills, to two directories`, formatLatencies(ruler));
  reportRatio(`Heed against ruler: time for ${count}`, heed, ruler, { atMost: 0.33 });
  reportRatio('  with no cached rendering', uncached, ruler, { atMost: 0.33 });
}

async function compareProcedures() {
  // A file with a code block is parsed for its content hash.
  for (const hasCodeBlock of [false, true])
    await withDaemon(async (daemon) => {
      reportResult('Each procedure has', hasCodeBlock ? 'a code block' : 'plain text');
      const { flows: starters } = await daemon.agent('procedure.list', {});
      await importProcedures(daemon.operator, 0, 500 - starters.length, { hasCodeBlock });
      if (!hasCodeBlock) await compareProjection(daemon, 1, 'flow_p1');
      await compareProjection(daemon, 500, '--all');
    });
}

async function compareFootprints() {
  await benchmarkFootprint();
  for (const name of ['Restate', 'DBOS']) {
    const metrics = await withPeer(name, (probe) => probe?.measureFootprint());
    if (metrics) reportFootprint(name, metrics);
  }
}

export const COMPARISONS = {
  events: compareEvents,
  postgres: comparePostgres,
  procedures: compareProcedures,
  'local-waits': () => runScript('local-waits/main.js'),
  conversations: () => runScript('conversations.js'),
  footprint: compareFootprints,
};

/** `conversations` and `footprint` idle for minutes, so they run only when requested by name. */
export const DEFAULT_COMPARISONS = ['events', 'postgres', 'procedures', 'local-waits'];

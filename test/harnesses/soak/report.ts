function formatCounts(labels) {
  const groups = Map.groupBy(labels.filter(Boolean).toSorted(), (label) => label);
  return Array.from(groups, ([label, { length }]) => `${length} ${label}`).join('; ') || 'none';
}

function formatWakeLatency({ harness, notices }) {
  const latenciesMs = notices.flatMap(({ wakeLatencyMs }) => wakeLatencyMs ?? []).toSorted((a, b) => a - b);
  if (latenciesMs.length === 0) return `${harness}: no wakes`;
  const getPercentile = (percent) => Math.round(latenciesMs[Math.ceil((latenciesMs.length * percent) / 100) - 1]);
  return `${harness}: median ${getPercentile(50)} ms, p95 ${getPercentile(95)} ms, maximum ${getPercentile(100)} ms`;
}

/** Formats the result of `runSoakPhase`. */
export function formatReport({ conversations, notices, kills, audit, durationMs }) {
  const harnesses = Array.from(
    Map.groupBy(conversations, ({ harness }) => harness),
    ([harness, group]) => ({ harness, notices: group.flatMap((conversation) => conversation.notices) }),
  );
  const receivedNotices = notices.filter(({ name }) => !audit.lost.some((entry) => entry.name === name));
  const rows = {
    Notices: `${notices.length} in ${Math.round(durationMs / 1000)} s`,
    'Set through': formatCounts(notices.map(({ surface }) => surface)),
    'Fired while': formatCounts(notices.map(({ firedWhile }) => firedWhile)),
    Kills: formatCounts(kills.map(({ kind }) => kind)),
    Lost: audit.lost.length,
    Misrouted: audit.misrouted.length,
    Repeats: `${audit.markedRepeats.length} marked; ${audit.unmarkedRepeats.length} unmarked`,
    Arrived: formatCounts(receivedNotices.map(({ arrival }) => arrival)),
    'Wake latency': harnesses.map(formatWakeLatency).join('; '),
  };
  return Object.entries(rows)
    .map(([label, value]) => `${label.padEnd(14)}${value}`)
    .join('\n');
}

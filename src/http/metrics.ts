import { Counter, Gauge, Registry } from 'prom-client';
import type { Reply } from '../contract/operations/index.ts';
import { SECOND } from '../core/duration.ts';

/** The daemon's statistics in Prometheus's text format. */
export async function renderMetrics(statistics: Reply<'daemon.statistics'>): Promise<{ type: string; text: string }> {
  const registry = new Registry();
  const registers = [registry];
  const gauges: [name: string, help: string, value: number][] = [
    ['heed_live_watches', 'Watches and jobs that have neither ended nor expired', statistics.live_watches],
    ['heed_running_checks', 'Checks that have begun and are not yet stored', statistics.running_checks],
    ['heed_overdue_seconds', 'How long the most overdue check has waited', statistics.overdue_ms / SECOND],
    ['heed_queued_events', 'Events that wait for a check, once for each watch', statistics.queued_events],
    ['heed_unpublished_events', 'Lifecycle events that wait for NATS', statistics.unpublished_events],
    ['heed_pending_decisions', 'Requests that wait in the tray', statistics.pending_decisions],
    ['process_resident_memory_bytes', 'Resident memory of the daemon', process.memoryUsage.rss()],
  ];
  for (const [name, help, value] of gauges) new Gauge({ name, help, registers }).set(value);
  const help = 'Checks since the daemon started, by how they ended';
  const checks = new Counter({ name: 'heed_checks_total', help, labelNames: ['state'], registers });
  for (const [state, count] of Object.entries(statistics.checks)) checks.inc({ state }, count);
  return { type: registry.contentType, text: await registry.metrics() };
}

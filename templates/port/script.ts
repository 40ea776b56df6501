import { resolveWatch } from '../shared/report.ts';
import { listEarlierServerWarnings } from './earlier-server.ts';
import { reportHealth, type HealthParams } from './health.ts';
import { checkServer, type ServerParams } from './server-owner.ts';

type Params = HealthParams & ServerParams & { until: 'open' | 'closed' };

const STATE_LABELS: Record<PortState, string> = {
  open: 'open',
  refused: 'closed',
  dropped: 'not open: it accepts a connection and closes it at once, as a proxy with no server behind it does',
};

async function reportState({ port, until }: Params, portState: PortState): Promise<string> {
  const title = `Port ${port} is ${STATE_LABELS[portState]}`;
  // A port that drops connections is not closed either, because no other server can bind it.
  return portState === (until === 'open' ? 'open' : 'refused')
    ? resolveWatch('met', {
        title,
        lines: until === 'open' ? listEarlierServerWarnings() : [],
        data: { port, state: until },
      })
    : title;
}

export async function check(params: Params): Promise<string> {
  if (params.path)
    return checkServer(params, {
      read: () => net.localGet(),
      isRefused: (reply) => reply.status === null && reply.error === 'refused',
      report: (reply) => reportHealth(params, reply),
    });
  if (params.until === 'closed') return reportState(params, await net.portState(params.port));
  return checkServer(params, {
    read: () => net.portState(params.port),
    isRefused: (portState) => portState === 'refused',
    report: (portState) => reportState(params, portState),
  });
}

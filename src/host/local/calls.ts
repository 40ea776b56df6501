import * as z from 'zod';
import { FAILED_PROBE_FINGERPRINT, type LocalProbe, type LocalReading } from '../../contract/local-probe.ts';
import { toJson } from '../../core/json.ts';
import { createDeniedError } from '../call-error.ts';
import { defineDeferredCall, type HostCalls } from '../host-call.ts';
import type { CheckScope } from '../scope.ts';

async function readAndObserve(scope: CheckScope, probe: LocalProbe): Promise<LocalReading> {
  let fingerprint = FAILED_PROBE_FINGERPRINT;
  try {
    const reading = await scope.io.probe(probe);
    fingerprint = toJson(reading);
    return reading;
  } finally {
    // A failed probe is observed too, so that its first reading triggers a check.
    scope.observe({ kind: 'local', probe, fingerprint });
  }
}

function preparePortProbe(scope: CheckScope, { port }: { port: number }): () => Promise<LocalReading> {
  const range = scope.plan.grants.loopback;
  if (!range || port < range.min || port > range.max) throw createDeniedError(`port ${port}`);
  return () => readAndObserve(scope, { kind: 'port', port });
}

export const localCalls: HostCalls = {
  'net.portState': defineDeferredCall('external', { port: z.int() }, preparePortProbe),

  'net.listening': defineDeferredCall('external', { port: z.int() }, (scope, args) => {
    const readState = preparePortProbe(scope, args);
    return async () => (await readState()) === 'open';
  }),

  'net.localGet': defineDeferredCall('external', {}, (scope) => {
    const { agentId, grants } = scope.plan;
    const grant = grants.localGet;
    if (!grant) throw createDeniedError('a request to a local port');
    return () => readAndObserve(scope, { kind: 'get', agentId, ...grant });
  }),

  'net.portOwner': defineDeferredCall('external', {}, (scope) => {
    const { agentId, grants } = scope.plan;
    const grant = grants.portOwner;
    if (!grant) throw createDeniedError('the owner of a local port');
    return () => scope.io.probe({ kind: 'owner', agentId, ...grant });
  }),

  'proc.status': defineDeferredCall('external', {}, (scope) => {
    const grant = scope.plan.grants.process;
    if (!grant) throw createDeniedError('the status of a process');
    return () => readAndObserve(scope, { kind: 'process', ...grant });
  }),
};

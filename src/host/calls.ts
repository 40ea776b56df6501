import * as z from 'zod';
import type { Cancellation } from '../contract/journal.ts';
import { sha256 } from '../core/digest.ts';
import { DAY } from '../core/duration.ts';
import { agentCalls } from './agent-calls.ts';
import { CallError, createDeniedError } from './call-error.ts';
import { fsCalls } from './fs.ts';
import { gitCalls } from './git.ts';
import { defineInlineCall, type HostCall, type HostCallEffect, type HostCalls } from './host-call.ts';
import { kvCalls } from './kv.ts';
import { computeLineDiff } from '../core/line-diff.ts';
import { localCalls } from './local/calls.ts';
import { webCalls } from './net/web-calls.ts';
import { compilePatternArgument, patternSchema } from './patterns.ts';
import { sinkCalls, createCancelledSinkError } from './sink.ts';

const checkCalls: HostCalls = {
  now: defineInlineCall('local', {}, (scope) => () => scope.now()),
  random: defineInlineCall('local', {}, () => () => Math.random()),

  again: defineInlineCall('local', { ms: z.number().min(0).max(DAY) }, ({ plan, requests }, { ms }) => {
    if (!plan.onChange) throw createDeniedError('requesting another check (trigger.schedule.on_change)');
    return () => {
      requests.againMs = Math.min(requests.againMs ?? ms, ms);
      return true;
    };
  }),

  'instance.end': {
    ...defineInlineCall('sink', {}, ({ plan, requests }) => {
      if (!plan.isWatch) throw new CallError('not_a_template_instance', 'only a watch can end itself, not a job');
      return () => (requests.end = true);
    }),
    runsAfterCancel: true,
  },

  'text.matches': defineInlineCall('local', { text: z.string(), pattern: patternSchema }, (_scope, args) => {
    const matcher = compilePatternArgument(args.pattern);
    return () => matcher(args.text);
  }),
  'text.diff': defineInlineCall(
    'local',
    { before: z.string(), after: z.string() },
    (_scope, { before, after }) =>
      () =>
        computeLineDiff(before, after),
  ),

  'text.hash': defineInlineCall(
    'local',
    { text: z.string() },
    (_scope, { text }) =>
      () =>
        sha256(text),
  ),
};

/** Every host call by name. The prelude defines a global function for each. */
export const HOST_CALLS: ReadonlyMap<string, HostCall> = new Map(
  Object.entries({
    ...checkCalls,
    ...kvCalls,
    ...sinkCalls,
    ...fsCalls,
    ...gitCalls,
    ...localCalls,
    ...agentCalls,
    ...webCalls,
  }),
);

/** Undefined if `kind` is not a host call. */
export const getCallEffect = (kind: string): HostCallEffect | undefined => HOST_CALLS.get(kind)?.effect;

/** Creates the error with which a call of `kind` rejects after its watch has stopped. */
export function createCancelledCallError(kind: string, cancellation: Cancellation): CallError {
  if (getCallEffect(kind) === 'sink') return createCancelledSinkError(cancellation);
  return cancellation.reason === 'revoked'
    ? new CallError('version_revoked', "the watch's version was revoked")
    : new CallError('cancelled', `the watch has ${cancellation.reason}`);
}

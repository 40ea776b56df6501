import type { Json } from '../../core/json.ts';
import { CallError, type CallErrorCode } from '../../host/call-error.ts';
import { getCallEffect } from '../../host/calls.ts';
import type { DryRunOptions } from './protocol.ts';

/**
 * Simulates an authorized host call. A dry run executes only `local` calls, and throws `captured` for the others.
 * A template test also executes `sink` calls, and consumes `replies` for `external` ones.
 */
export function simulateHostCall(
  { replies }: DryRunOptions,
  kind: string,
  execute: () => Json | Promise<Json>,
): Json | Promise<Json> {
  const effect = getCallEffect(kind);
  const isTemplateTest = replies !== undefined;
  if (effect === 'local' || (isTemplateTest && effect !== 'external')) return execute();
  const remainingReplies = replies?.[kind] ?? [];
  const reply = remainingReplies.length > 1 ? remainingReplies.shift() : remainingReplies[0];
  if (!reply)
    throw new CallError(
      'captured',
      isTemplateTest ? 'the test defines no reply for this call' : 'allowed, but a dry run does not make the call',
    );
  if ('error' in reply) throw new CallError(reply.error.code as CallErrorCode, reply.error.message);
  return reply.value;
}

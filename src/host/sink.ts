import * as z from 'zod';
import {
  createBoundedJsonSchema,
  createByteLimitSchema,
  createCharLimitSchema,
  json,
  parseOrThrow,
  text,
} from '../contract/fields.ts';
import { compileWhenHot } from '../contract/hot-schema.ts';
import { ACTIONS, OUTCOMES } from '../contract/inbox-item.ts';
import type { Cancellation } from '../contract/journal.ts';
import { SELF_PLACEHOLDER } from '../contract/placeholder-schema.ts';

import { CallError, createDeniedError } from './call-error.ts';
import { defineInlineCall, createOptionsSchema, type HostCalls } from './host-call.ts';
import type { CheckScope } from './scope.ts';

const MAX_ITEMS_PER_CHECK = 256;

const digestItemSchema = z.strictObject({
  title: createCharLimitSchema(200).min(1),
  body: createByteLimitSchema(0, 4096),
  data: createBoundedJsonSchema(8192).optional(),
  links: z
    .array(z.strictObject({ kind: z.literal('url'), url: z.url({ protocol: /^https?$/ }).max(2048) }))
    .max(8)
    .optional(),
});
const getDigestItemSchema = compileWhenHot(digestItemSchema);

export function createCancelledSinkError({ reason, watchId, expiresAt }: Cancellation): CallError {
  return reason === 'expired'
    ? new CallError('sink_instance_expired', 'the watch has expired', { flow_id: watchId, expires_at_ms: expiresAt })
    : new CallError('sink_flow_not_installed', reason === 'ended' ? 'the watch has ended' : 'its version was revoked');
}

/** `$self` is the owner, as in the manifest. */
const resolveAgentId = ({ plan }: CheckScope, agent: string): string =>
  agent === SELF_PLACEHOLDER ? plan.agentId : agent;

export const sinkCalls: HostCalls = {
  'sink.digest': defineInlineCall(
    'sink',
    {
      agent: text,
      item: json,
      action: z.enum(ACTIONS).nullish(),
      options: createOptionsSchema({ replace_key: createByteLimitSchema(1, 256) }),
    },
    (scope, args) => {
      const agentId = resolveAgentId(scope, args.agent);
      const cap = scope.plan.grants.digest?.find((grant) => grant.agentId === agentId)?.cap;
      if (!cap) throw createDeniedError(`the inbox of ${args.agent}`);
      const action = args.action ?? cap;
      if (ACTIONS.indexOf(action) > ACTIONS.indexOf(cap))
        throw createDeniedError(`the action ${action} (digest_max is ${cap})`);
      const createItemError = (message: string) => new CallError('sink_item_invalid', message);
      const item = parseOrThrow(getDigestItemSchema(), args.item, (issue) =>
        createItemError(`${issue.field || 'item'} ${issue.message}`),
      );
      return () => {
        const { items } = scope;
        if (items.length >= MAX_ITEMS_PER_CHECK)
          throw createItemError(`a check may send at most ${MAX_ITEMS_PER_CHECK} items`);
        const { title, body, data = null, links = [] } = item;
        const content = { kind: 'digest', action, title, body, data, links } as const;
        items.push({ agentId, content, replaceKey: args.options.replace_key });
        return true;
      };
    },
  ),

  'sink.wait.resolve': defineInlineCall(
    'sink',
    { outcome: z.enum(OUTCOMES), note: createByteLimitSchema(0, 4096).nullish() },
    (scope, { outcome, note }) => {
      if (!scope.plan.grants.wait) throw createDeniedError('resolving a wait (the sink {"kind": "wait"})');
      return () => {
        // The first resolution wins, so that later code cannot turn a failure into a success.
        scope.requests.resolution ??= { outcome, note: note ?? '', told: false };
        return true;
      };
    },
  ),

  'sink.status': defineInlineCall('sink', { agent: text, text: createCharLimitSchema(200) }, (scope, args) => {
    if (!scope.plan.grants.status?.includes(resolveAgentId(scope, args.agent)))
      throw createDeniedError(`the status of ${args.agent}`);
    return () => {
      scope.requests.status = args.text;
      return true;
    };
  }),
};

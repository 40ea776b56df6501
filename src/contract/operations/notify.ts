import * as z from 'zod';
import { VAULT_ROLES } from '../caller.ts';
import { defineOperation } from './declare.ts';

export const NOTIFY_FORMATS = ['json', 'slack', 'ntfy'] as const;

export const notifyOperations = {
  'notify.set': defineOperation(
    'Set the outgoing webhook, and show its signing secret once. With no url, turn it off.',
    ['operator'],
    () => ({
      url: z
        .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
        .max(2048)
        .optional(),
      format: z.enum(NOTIFY_FORMATS).optional().describe('By default, guessed from the host'),
    }),
    () => ({ format: z.enum(NOTIFY_FORMATS).nullable(), secret: z.string().nullable() }),
  ),
  'notify.status': defineOperation(
    'Return the host and delivery status of the outgoing webhook.',
    VAULT_ROLES,
    () => ({}),
    () => ({
      host: z.string().nullable(),
      waiting: z.int(),
      disabled: z.boolean().describe('The endpoint returned HTTP 410. Nothing is sent until the next `notify.set`'),
      last_error: z.string().nullable(),
    }),
  ),
};

import * as z from 'zod';
import { VAULT_ROLES, PRINCIPAL_ROLES } from '../caller.ts';
import { HOST_NAME_HINT, isHostName } from '../host-name.ts';
import { defineOperation } from './declare.ts';

const name = z.string().regex(/^[\w.:-]{1,256}$/, 'must be 1 to 256 letters, digits, dots, colons, dashes or _');

export const credentialOperations = {
  'credential.set': defineOperation(
    'Store a secret that Heed attaches to the requests whose grants name it. No operation returns it.',
    ['operator'],
    () => ({
      name: name.describe(
        '`github` or `gitlab` for the bundled templates, and `github-webhook` or `gitlab-webhook` for webhooks',
      ),
      secret: z
        .string()
        .regex(/^[ -~]{8,4096}$/, 'must be 8 to 4,096 printable ASCII characters')
        .optional(),
      variable: z
        .string()
        .regex(/^\w{1,64}$/, 'must name a variable')
        .optional()
        .describe("Instead, read it from this variable of the daemon's environment"),
      host: z
        .string()
        .refine(isHostName, `must be ${HOST_NAME_HINT}`)
        .optional()
        .describe('The only host that the secret is sent to. For `github` or `gitlab`, a self-managed site'),
      repos: z
        .array(z.string().regex(/^[\w.-]+(\/[\w.-]+)*(\/\*)?$/, 'must be OWNER or OWNER/NAME'))
        .max(64)
        .default([])
        .describe('For `github` or `gitlab`: use the secret only for these repositories'),
    }),
    () => ({ name: z.string(), used_for: z.string() }),
  ),
  'credential.remove': defineOperation(
    'Delete a stored secret.',
    ['operator'],
    () => ({ name }),
    () => ({ removed: z.boolean() }),
  ),
  'credential.list': defineOperation(
    'List the credentials, and what each is used for.',
    VAULT_ROLES,
    () => ({}),
    () => ({ credentials: z.array(z.object({ name: z.string(), used_for: z.string() })) }),
  ),
  'hook.github': defineOperation(
    'Receive a GitHub webhook, as POST /api/v1/hooks/github does. The signature authenticates it instead of a token.',
    ['guest', ...PRINCIPAL_ROLES],
    () => ({ event: z.string(), delivery: z.string(), signature: z.string(), body: z.string() }),
    () => ({ accepted: z.boolean() }),
  ),
  'hook.gitlab': defineOperation(
    'Receive a GitLab webhook, as POST /api/v1/hooks/gitlab does. Its secret token or signature authenticates it.',
    ['guest', ...PRINCIPAL_ROLES],
    () => ({
      event: z.string(),
      delivery: z.string(),
      token: z.string(),
      timestamp: z.string(),
      signature: z.string(),
      body: z.string(),
    }),
    () => ({ accepted: z.boolean() }),
  ),
};

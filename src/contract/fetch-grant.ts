import * as z from 'zod';
import { createDurationSchema, createUniqueListSchema, identifier, text } from './fields.ts';
import { parseCredentialSite, type ForgeName } from './forges.ts';
import { HOST_NAME_HINT, isHostName } from './host-name.ts';
import { allowPlaceholder } from './placeholder-schema.ts';

/** The GraphQL queries that Heed can run for a script. */
export const QUERY_NAMES = ['pull_request_state', 'viewer_login', 'merge_request_approvers'] as const;
export type QueryName = (typeof QUERY_NAMES)[number];

export const QUERY_FORGES: Record<QueryName, ForgeName> = {
  pull_request_state: 'github',
  viewer_login: 'github',
  merge_request_approvers: 'gitlab',
};

export const fetchGrant = z
  .strictObject({
    host: allowPlaceholder(z.string().refine(isHostName, `must be ${HOST_NAME_HINT}`)),
    methods: createUniqueListSchema(z.enum(['GET', 'HEAD'])).optional(),
    credential: identifier.optional(),
    paths: createUniqueListSchema(text.startsWith('/')).optional(),
    probe: createDurationSchema('5s', '365d').optional(),
    queries: createUniqueListSchema(z.enum(QUERY_NAMES)).optional(),
    job_logs: z.boolean().optional(),
  })
  .refine(({ credential, paths }) => credential !== undefined || paths === undefined, {
    path: ['paths'],
    error: 'requires credential, because it limits where the credential is sent',
  })
  .refine(
    ({ credential = '', queries = [] }) =>
      queries.every((name) => QUERY_FORGES[name] === parseCredentialSite(credential)?.forge),
    {
      path: ['queries'],
      error: "requires the credential of each query's forge, such as github or gitlab",
    },
  )
  .refine(({ credential = '', job_logs }) => !job_logs || parseCredentialSite(credential) !== undefined, {
    path: ['job_logs'],
    error: 'requires the credential of a GitHub or GitLab site, such as github or gitlab',
  });

export type ManifestFetch = z.infer<typeof fetchGrant>;

/** A manifest's `net.fetch` entry, with its placeholder and defaults filled in. */
export interface FetchGrant {
  host: string;
  methods: ('GET' | 'HEAD')[];
  credential?: string;
  paths: string[];
  probeMs?: number;
  queries?: QueryName[];
  jobLogs?: true;
}

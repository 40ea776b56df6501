import * as z from 'zod';
import type { ParamDeclaration, ParamDeclarations } from './params.ts';
import { MAX_PORT } from './port-target.ts';

export const portNumber = z.int().min(1).max(MAX_PORT);

export const loopbackGrant = z
  .strictObject({ min: portNumber, max: portNumber, get: z.boolean().optional(), owner: z.boolean().optional() })
  .refine(({ min, max }) => min <= max, { path: ['min'], error: 'must not exceed max' });

export const processGrant = z.strictObject({ exit: z.boolean() });

/** The one request that a watch may send to a loopback port. `text` is empty if the body is not searched. */
export interface LocalGetGrant {
  port: number;
  path: string;
  text: string;
  /** If set, only a `heed exec` of this worktree permits the search. */
  worktree?: string;
}

/** The one port whose owner a watch may compare with its own `worktree`. */
export interface PortOwnerGrant {
  port: number;
  worktree: string;
}

/** The one process that a watch may ask about. `identity` distinguishes it from a later process with the same pid. */
export interface ProcessGrant {
  pid: number;
  identity: string;
}

interface LocalGrantFields {
  net?: { loopback?: z.infer<typeof loopbackGrant> | undefined } | undefined;
  process?: z.infer<typeof processGrant> | undefined;
  params?: ParamDeclarations | undefined;
}

/** These grants are narrowed by parameters with fixed names, which the manifest must declare. */
export function checkLocalGrantParams({ net, process, params }: LocalGrantFields, context: z.RefinementCtx): void {
  const requireParams = (path: string[], types: Record<string, ParamDeclaration['type']>): void => {
    for (const [name, type] of Object.entries(types))
      if (params?.[name]?.type !== type)
        context.addIssue({ code: 'custom', path, message: `needs a parameter named ${name}, of type ${type}` });
  };
  if (net?.loopback?.get) requireParams(['net', 'loopback', 'get'], { port: 'integer', path: 'string' });
  if (net?.loopback?.owner) requireParams(['net', 'loopback', 'owner'], { port: 'integer', worktree: 'string' });
  if (process?.exit) requireParams(['process', 'exit'], { pid: 'integer', identity: 'string' });
}

#!/usr/bin/env node
// This file is compiled on every start, so it only loads main.ts from the pack of chunks.
import { join, resolve } from 'node:path';
import { Home } from '../client/home.ts';
import { runMainChunk } from '../core/chunk-loader.ts';
import { CodeCache } from '../core/code-cache.ts';
import { BUILD } from '../core/installation.ts';

/** Follows the variables of Node's own compile cache. */
function openCodeCache({ HEED_HOME, NODE_COMPILE_CACHE, NODE_DISABLE_COMPILE_CACHE }: NodeJS.ProcessEnv) {
  if (!BUILD || NODE_DISABLE_COMPILE_CACHE) return undefined;
  try {
    return NODE_COMPILE_CACHE
      ? new CodeCache(join(resolve(NODE_COMPILE_CACHE), 'heed'), BUILD.id)
      : new CodeCache(new Home(HEED_HOME).getPath('code-cache'), BUILD.id, { shouldRemoveOtherBuilds: true });
  } catch {
    // The home cannot be resolved, which the command reports.
    return undefined;
  }
}

runMainChunk(openCodeCache(process.env));

import { createRequire } from 'node:module';
import { basename, dirname } from 'node:path';
import { cachedDataVersionTag } from 'node:v8';
import { Script } from 'node:vm';
import { CHUNK_PACK_FILE, ChunkPack, ENTRY_SPECIFIER } from './chunk-pack.ts';
import type { CodeCache } from './code-cache.ts';
import * as installation from './installation.ts';

/** A long-lived process saves its bytecode early, because V8 discards that of functions which no longer run. */
const SAVE_DELAY_MS = 5000;

type Require = (specifier: string) => unknown;
type ChunkFunction = (exports: object, require: Require, fileName: string, directory: string) => void;

let activeCache: CodeCache | undefined;

/** Undefined in a process that has no code cache. */
export const getCodeCache = (): CodeCache | undefined => activeCache;

function scheduleSave(cache: CodeCache, name: string, script: Script): void {
  const versionTag = cachedDataVersionTag();
  const save = (): void => {
    process.off('exit', save);
    if (cachedDataVersionTag() === versionTag) cache.write(name, () => script.createCachedData());
  };
  process.setMaxListeners(process.getMaxListeners() + 1).on('exit', save);
  setTimeout(save, SAVE_DELAY_MS).unref();
}

/**
 * Runs the main chunk of the pack, and loads the others on demand, through `cache`. Node's compile cache saves a module before it
 * runs, and so has none of its functions, which V8 compiles on their first call. This one saves a chunk after it has run.
 */
export function runMainChunk(cache: CodeCache | undefined): void {
  activeCache = cache;
  const pack = new ChunkPack(installation.getBuiltFilePath(CHUNK_PACK_FILE));
  const requireExternal = createRequire(pack.path);
  const entryExports = { ...installation, getCodeCache };
  const loadedChunks = new Map<string, object>();

  function runChunk(name: string): object {
    const { source, lineOffset } = pack.readChunk(name);
    const cachedData = cache?.read(name);
    const script = new Script(source, { filename: pack.path, lineOffset, cachedData });
    if (cache && (!cachedData || script.cachedDataRejected)) scheduleSave(cache, name, script);
    const exports = {};
    (script.runInThisContext() as ChunkFunction)(exports, requireChunk, pack.path, dirname(pack.path));
    loadedChunks.set(name, exports);
    return exports;
  }

  function requireChunk(specifier: string): unknown {
    if (specifier === ENTRY_SPECIFIER) return entryExports;
    if (!specifier.startsWith('./')) return requireExternal(specifier);
    const name = basename(specifier);
    return loadedChunks.get(name) ?? runChunk(name);
  }

  runChunk(pack.mainChunkName);
}

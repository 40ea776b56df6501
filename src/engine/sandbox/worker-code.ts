import { setEnvironmentData, Worker, type WorkerOptions } from 'node:worker_threads';
import { getCodeCache } from '../../core/chunk-loader.ts';
import { readBuiltFile } from '../../core/retained-files.ts';
import { QUICKJS_WASM } from './protocol.ts';

const WORKER_FILE = 'sandbox.cjs';

/** Runs `WORKER_FILE` from bytecode if there is any, which `new Worker` cannot do. Declares `workerScript` for it. */
const LOADER_SOURCE = `
const { getEnvironmentData, setEnvironmentData } = require('node:worker_threads');
const { Script } = require('node:vm');
const script = new Script(getEnvironmentData('${WORKER_FILE}').source, {
  filename: '${WORKER_FILE}',
  cachedData: getEnvironmentData('${WORKER_FILE}').cachedData,
});
setEnvironmentData('${WORKER_FILE}');
script.runInThisContext()(require, {}, script);`;

/** The bytecode of an earlier worker, in a process that has no code cache. */
let retainedBytecode: Uint8Array | undefined;

/** Starts a worker with the built files, which `new Worker` copies from this thread's environment data. */
export function startSandboxThread(options: WorkerOptions): Worker {
  const cachedData = getCodeCache()?.read(WORKER_FILE) ?? retainedBytecode;
  // Unlike its bytes, a module is shared with the worker and not copied.
  setEnvironmentData(QUICKJS_WASM, new WebAssembly.Module(readBuiltFile(QUICKJS_WASM)));
  const source = `(function (require, exports, workerScript) {${readBuiltFile(WORKER_FILE).toString()}\n})`;
  setEnvironmentData(WORKER_FILE, { source, cachedData });
  try {
    return new Worker(LOADER_SOURCE, { ...options, eval: true });
  } finally {
    for (const name of [QUICKJS_WASM, WORKER_FILE]) setEnvironmentData(name, undefined);
  }
}

export function saveWorkerBytecode(bytecode: Uint8Array): void {
  const cache = getCodeCache();
  if (cache) cache.write(WORKER_FILE, () => bytecode);
  else retainedBytecode = bytecode;
}

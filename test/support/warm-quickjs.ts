import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

/** While this module is referenced, V8 reuses the compiled QuickJS code in each new worker. */
globalThis.quickJs ??= new WebAssembly.Module(
  readFileSync(createRequire(import.meta.url).resolve('@jitl/quickjs-ng-wasmfile-release-sync/wasm')),
);

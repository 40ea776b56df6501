import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** Runs a major collection. Only `last-resort` also shrinks the young generation and returns free pages to the system. */
export function collectGarbage(flavor: 'regular' | 'last-resort'): void {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('globalThis.gc') as typeof gc;
  // V8 rejects cached bytecode, including that of Node's built-in modules, while this flag differs from its default.
  setFlagsFromString('--no-expose-gc');
  collect?.({ type: 'major', flavor });
}

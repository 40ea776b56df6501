import { LRUCache } from 'lru-cache';
import type { Tx } from '../../store/store.ts';
import { requireTemplateVersion } from './registry.ts';

/** Caches scripts by template version, because every check needs its script. */
export class ScriptCache {
  readonly #scripts = new LRUCache<string, string>({
    maxSize: 16 * 1024 * 1024,
    sizeCalculation: (script) => script.length + 1,
  });

  async loadScript(tx: Tx, name: string, version: number): Promise<string> {
    const key = `${name}@${version}`;
    const cached = this.#scripts.get(key);
    if (cached !== undefined) return cached;
    const { script } = await requireTemplateVersion(tx, name, version);
    // Before the commit, the version could be rolled back and its number reused for another script.
    tx.afterCommit(() => this.#scripts.set(key, script));
    return script;
  }
}

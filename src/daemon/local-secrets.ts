import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { Home } from '../client/home.ts';
import { generateId } from '../core/digest.ts';
import { skipIfFileMissing } from '../core/errors.ts';
import type { LocalSecrets } from '../http/locality.ts';

/** Creates `local.key` once. It survives restarts, so that it can go into a program's configuration. */
export function loadLocalSecrets(home: Home): LocalSecrets {
  let localKey = home.readLocalKey();
  if (!localKey) {
    localKey = generateId('heed_local', 48);
    home.write('local.key', `${localKey}\n`);
  }
  const projectTokens = new LRUCache<string, boolean>({
    max: 1000,
    ttl: 1000,
    memoMethod: (token) =>
      (skipIfFileMissing(() => readdirSync(home.getPath('projects'))) ?? []).some((name) =>
        home.read(join('projects', name))?.includes(JSON.stringify(token)),
      ),
  });
  return { localKey, isProjectToken: (token) => projectTokens.memo(token) };
}

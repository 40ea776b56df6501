import { Home } from '../client/home.ts';
import { LocalProber } from '../host/local/prober.ts';
import type { Store } from '../store/store.ts';
import type { DirectoryPolicies } from '../watches/bounds/directory-policies.ts';
import { classifyPortAccess, loadProjectContext } from '../watches/bounds/port-access.ts';
import { classifyPortOwner } from '../watches/bounds/port-owner.ts';

export function createLocalProber(store: Store, policies: DirectoryPolicies, homeDirectory: string): LocalProber {
  const home = new Home(homeDirectory);
  return new LocalProber({
    // The HTTP server binds its port after the engine has started.
    isOwnPort: (port) => Number(URL.parse(home.readDaemonInfo()?.url ?? '')?.port) === port,
    canSearchBody: async (agentId, grant) =>
      (await store.read((db) => classifyPortAccess(db, policies, agentId, grant))) === 'allowed',
    findOwner: async (agentId, grant) =>
      classifyPortOwner(await store.read((db) => loadProjectContext(db, policies, agentId)), grant),
  });
}

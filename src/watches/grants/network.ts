import { fetchModule } from './fetch.ts';
import type { GrantModule } from './grant-module.ts';
import { loopbackModule } from './loopback.ts';

export const netModule: GrantModule = {
  section: 'grants',
  describe: (manifest) => [...fetchModule.describe(manifest), ...loopbackModule.describe(manifest)],
  diff: (previous, next) => [...fetchModule.diff(previous, next), ...loopbackModule.diff(previous, next)],
  plan: (manifest, context) => ({ ...fetchModule.plan(manifest, context), ...loopbackModule.plan(manifest, context) }),
  validate: loopbackModule.validate,
};

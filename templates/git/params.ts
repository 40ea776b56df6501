export type { GitParams as Params } from '../../src/core/git-watch-params.ts';

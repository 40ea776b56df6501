export type { FileParams as Params } from '../../src/core/file-watch-params.ts';

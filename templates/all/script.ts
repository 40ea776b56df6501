import { checkWatchSet } from '../shared/watch-set.ts';

export const check = (): Promise<string> => checkWatchSet('all');

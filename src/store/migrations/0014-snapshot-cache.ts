export const addSnapshotCache = (): string[] => [`alter table runs add column snapshot_cache text`];

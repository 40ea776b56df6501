export const addWatchSets = (): string[] => [
  `create table set_members (
    set_id text not null, member_id text not null, incarnation integer not null, fails_set integer not null,
    note text, primary key (set_id, member_id))`,
  `create index set_members_by_member on set_members (member_id)`,
  // An open session counts as working until its next stop.
  `alter table sessions add column active_at bigint not null default 0`,
  `alter table sessions add column stopped_at bigint not null default 0`,
];

/** A removed principal keeps its row, which audit entries refer to, but no longer reserves its name. */
export const createRemovedPrincipalsMigration = (): string[] => [
  `alter table principals add column removed_at bigint`,
  `drop index people_by_name`,
  `create unique index people_by_name on principals (name)
    where role in ('operator', 'editor', 'viewer') and removed_at is null`,
];

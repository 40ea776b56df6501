/** Assigning the roots in `bounds` requires file system access, so each daemon migrates its own roots at startup. */
export const addProjects = (): string[] => [
  `create table projects (
    project_id text primary key, vault_id text not null unique references vaults (vault_id), git_directory text,
    root_identity text)`,
  `insert into projects (project_id, vault_id)
    select 'project_' || substr(principals.id, 7), vault_id from principals join vaults on root = principals.project`,
  `create table allowed_paths (
    vault_id text not null references vaults (vault_id), path text not null, project_id text, root_identity text,
    primary key (vault_id, path))`,
  `create table log_owners (
    command_id text primary key, project_id text not null, daemon_id text not null, path text not null)`,
  // Quotes inside a JSON string are escaped, so the pattern matches only the key of a path grant.
  `update watches set plan = replace(plan, '"bounds":', '"confined":true,"bounds":')
    where (package, version) in (select package, version from package_versions where bundled = 1)`,
  `update tray_items
    set subject = '{"vaults":' || (select vaults from principals where principals.id = requester_id) || ',' || substr(subject, 2)
    where kind = 'bounds' and status = 'pending' and requester_id is not null`,
];

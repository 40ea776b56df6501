export const addCaptureColumns = (): string[] => [
  `alter table candidates add column scope text not null default 'personal'`,
  // Quotes inside a JSON string are escaped, so a title cannot match.
  ...['project', 'org'].map(
    (scope) => `update candidates set scope = '${scope}' where record like '%"scope_hint":"${scope}"%'`,
  ),
  `create table capture_preferences (
    vault_id text not null, person_id text not null, session_extraction integer not null,
    primary key (vault_id, person_id))`,
];

export const addVersionAuthors = (): string[] => [
  `alter table procedure_versions add column proposer_id text`,
  `alter table procedure_versions add column approver_id text`,
  `create index procedures_by_scope on procedures (vault_id, scope, owner_id, flow_id)`,
];

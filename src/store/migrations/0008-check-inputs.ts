export const addCheckInputs = (): string[] => [
  // In 0.1.0 a watch's values never changed, so they are the values of each of its checks.
  `alter table checks add column params text not null default '{}'`,
  `update checks set params = (select params from watches where watches.flow_id = checks.flow_id)
    where flow_id in (select flow_id from watches)`,
  `alter table check_leases add column watch_expires_at bigint not null default 0`,
  `update check_leases set watch_expires_at = (select expires_at from watches where watches.flow_id = check_leases.flow_id)
    where flow_id in (select flow_id from watches)`,
];

/** `outcome` is the last key of an item's content, so the pattern cannot match a script's data. */
const buildOutcomeUpdate = (outcome: string): string =>
  `update watches set outcome = '${outcome}' where phase <> 'open' and exists (
    select 1 from inbox_items item where item.flow_id = watches.flow_id and item.incarnation = watches.incarnation
      and item.content like '%,"outcome":"${outcome}"}')`;

export const addWatchOutcomes = (): string[] => [
  `alter table watches add column outcome text`,
  `alter table watches add column closed_at bigint`,
  `alter table watches add column dismissed integer not null default 0`,
  `alter table watches add column search_text text not null default ''`,
  // The time of an end was not stored. That of the watch's last item is the closest.
  `update watches set search_text = substr(lower(flow_id || ' ' || params), 1, 500), closed_at = case phase
    when 'expired' then expires_at
    when 'ended' then coalesce((select max(at) from inbox_items item
      where item.flow_id = watches.flow_id and item.incarnation = watches.incarnation), opened_at) end`,
  buildOutcomeUpdate('met'),
  buildOutcomeUpdate('failed'),
  // The further columns let a search reject a watch without reading its row.
  `create index watches_by_opening on watches (opened_at, flow_id, agent_id, private_to, package, version, search_text)
    where closed_at is null`,
  `create index watches_by_closing on watches (closed_at, flow_id, agent_id, package, outcome, search_text)
    where closed_at is not null`,
  `create index watches_failed on watches (agent_id, package) where outcome = 'failed' and dismissed = 0`,
  `create index watch_schedules_failing on watch_schedules (flow_id) where failures > 0`,
  `create table earlier_waits (
    flow_id text not null, incarnation integer not null, outcome text not null,
    opened_at bigint not null, closed_at bigint not null, primary key (flow_id, incarnation))`,
  `create index earlier_waits_by_closing on earlier_waits (closed_at)`,
  `alter table inbox_items add column dismissed integer not null default 0`,
  `alter table inbox_deliveries add column dismissed integer not null default 0`,
  `create index inbox_by_time on inbox_items (at, agent_id, seq)`,
  `alter table sessions add column harness text`,
];

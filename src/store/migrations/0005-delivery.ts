/** `ANY_SESSION` in inbox/recipients.ts. */
const ANY_SESSION = "'\u0001any'";

export const addDeliveryColumns = (): string[] => [
  `alter table inbox_items add column action text not null default 'wake'`,
  // `content` starts with the keys `kind` and `action`, so 42 characters include no text from a script.
  ...['silent', 'piggyback'].map(
    (action) =>
      `update inbox_items set action = '${action}' where substr(content, 1, 42) like '%"action":"${action}"%'`,
  ),
  ...['inbox_items', 'inbox_deliveries'].flatMap((table) => [
    `alter table ${table} add column reserved_until bigint not null default 0`,
    `alter table ${table} add column attempt_count integer not null default 0`,
  ]),
  `alter table inbox_deliveries add column reserved_by text`,
  `create index inbox_shared on inbox_items (agent_id, seq) where visibility = 'shared'`,

  // With these defaults, a session that is already open does not inherit from another that is already open.
  `alter table sessions add column started_at bigint not null default 0`,
  `alter table sessions add column last_turn_at bigint not null default 1`,
  `alter table sessions add column reported_seq bigint not null default 0`,

  // Under 0.1.0, a request that named no session woke any one conversation.
  `update watch_subscribers set session = ${ANY_SESSION} where session = ''`,
  `update tray_items set session = ${ANY_SESSION}
    where status = 'pending' and (session is null or session not in (select session from sessions))`,
  // 0.1.0 deleted a session once another had inherited from it, although runs still name it.
  `insert into sessions (agent_id, session, worktree, daemon, closed, last_turn_at)
    select runner_id, session, max(coalesce(worktree, '')), '', 1, 0 from runs
    where is_open = 1 and session is not null and session not in (select session from sessions)
    group by runner_id, session`,
];

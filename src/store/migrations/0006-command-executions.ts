/** SQLite cannot change a primary key, so the table is rebuilt. 0.1.0 recorded neither a worktree nor a start time. */
export const addCommandExecutions = (): string[] => [
  `create table command_executions (
    agent_id text not null, run text not null, seq bigint not null, name text not null, worktree text,
    log text not null, phase text not null, started_at bigint, finished_at bigint,
    hold_count bigint not null, daemon_id text not null, kill_requested integer not null,
    spec text not null, progress text, result text, primary key (agent_id, run))`,
  `insert into command_executions (agent_id, run, seq, name, log, phase, hold_count, daemon_id, kill_requested, spec)
    select agent_id, run, 0, min(name), min(log), 'running', max(hold_count), min(daemon_id), 0, '{}'
    from commands group by agent_id, run`,
  `drop table commands`,
  `alter table command_executions rename to commands`,
  `create index commands_by_name on commands (agent_id, name, seq)`,
  `create index commands_by_seq on commands (agent_id, seq)`,
  `create index commands_running on commands (agent_id) where phase = 'running'`,
];

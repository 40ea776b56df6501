export const addTasks = (): string[] => [
  `create table tasks (
    task_id text primary key, agent_id text not null, session text,
    flow_id text not null references watches (flow_id) on delete cascade, incarnation integer not null,
    state text not null, remarks text not null, result text, seqs text not null, deadline_at bigint,
    updated_at bigint not null)`,
  `create index tasks_by_watch on tasks (flow_id)`,
  `create index tasks_by_agent on tasks (agent_id, state)`,
];

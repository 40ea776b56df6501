import type { DialectWords } from '../migrate.ts';

export const initial = ({ serialKey, keyedTable, byteOrder }: DialectWords): string[] => [
  `create table daemons (id text primary key, life text not null, bus text not null, lease_until bigint not null)`,
  `create table principals (
    id text primary key, name text not null, role text not null, owner_id text references principals (id),
    project text unique, scopes text not null, vaults text not null, passphrase_hash text, recovery_hash text unique,
    created_at bigint not null)`,
  `create index principals_by_owner on principals (owner_id)`,
  `create unique index people_by_name on principals (name) where role in ('operator', 'editor', 'viewer')`,
  `create table tokens (
    hash text primary key, principal_id text not null references principals (id), created_at bigint not null,
    expires_at bigint) ${keyedTable}`,
  `create index tokens_by_holder on tokens (principal_id)`,
  `create table audit (
    id ${serialKey}, at bigint not null, actor_id text not null, action text not null, subject text not null,
    detail text not null)`,

  `create index audit_by_actor on audit (actor_id, id)`,
  `create table vaults (vault_id text primary key, root text unique, tools text not null, policy text not null)`,
  `insert into vaults (vault_id, tools, policy) values ('default', '[]', '{}')`,
  `create table settings (name text primary key, value text not null)`,
  `create table credentials (name text primary key, host text, paths text not null, variable text)`,
  `create table secrets (name text primary key, sealed text not null)`,
  `create table gates (gate text primary key, open integer not null)`,

  `create table tray_items (
    id text primary key, kind text not null, topic text not null, subject text not null, requester_id text, session text,
    status text not null, created_at bigint not null)`,
  `create unique index tray_pending on tray_items (kind, topic) where status = 'pending'`,

  `create table inbox_counters (agent_id text primary key, last_seq bigint not null, nudged_seq bigint not null default 0) ${keyedTable}`,
  `create table inbox_items (
    agent_id text not null, seq bigint not null, flow_id text, incarnation integer, content text not null,
    replace_key text, note text, offer text, at bigint not null, primary key (agent_id, seq))`,
  `create index inbox_offered on inbox_items (agent_id, seq) where offer is not null`,
  `create index inbox_by_watch on inbox_items (flow_id, seq)`,
  `create index inbox_replaceable on inbox_items (flow_id, replace_key) where replace_key is not null`,
  `create table inbox_deliveries (
    agent_id text not null, session text not null, seq bigint not null, note text,
    primary key (agent_id, session, seq),
    foreign key (agent_id, seq) references inbox_items (agent_id, seq) on delete cascade) ${keyedTable}`,
  `create index deliveries_by_item on inbox_deliveries (agent_id, seq)`,
  `create table interests (
    flow_id text not null, session text not null, agent_id text not null, note text,
    primary key (flow_id, session)) ${keyedTable}`,
  `create index interests_by_session on interests (agent_id, session)`,
  `create table sessions (
    agent_id text not null, session text not null, worktree text not null, pid integer, daemon text not null, closed integer not null,
    primary key (agent_id, session)) ${keyedTable}`,

  `create table outbox (
    id ${serialKey}, event_key text not null unique, name text not null, body text not null, published_at bigint)`,
  `create index outbox_by_publication on outbox (published_at, id)`,

  `create table notifications (id ${serialKey}, message_id text not null, at bigint not null, message text not null)`,

  `create table packages (package text primary key, kind text not null)`,
  `create table commands (
    agent_id text not null, name text not null, run text not null, log text not null,
    holds bigint not null, held_by text not null, primary key (agent_id, name))`,
  `create table package_versions (
    package text not null references packages (package), version integer not null, code_hash text not null,
    approval text not null, bundled integer not null, registered_at bigint not null, manifest text not null,
    script text not null, primary key (package, version))`,
  `create table bounds (kind text not null, value text not null, daemon text, primary key (kind, value))`,
  `create table watches (
    flow_id text primary key, kind text not null,
    package text not null, version integer not null, agent_id text not null,
    phase text not null, disabled_by text, revoked integer not null, incarnation integer not null, seq bigint not null,
    expires_at bigint not null, opened_at bigint not null, private_to text, state_epoch integer not null,
    params text not null, plan text not null)`,
  `create index watches_by_agent on watches (agent_id, flow_id)`,
  `create index watches_open_by_agent on watches (agent_id, flow_id) where phase = 'open'`,
  `create index watches_by_package on watches (package, phase, agent_id, expires_at)`,
  `create index watches_by_expiry on watches (phase, expires_at)`,

  `create table progress (
    flow_id text primary key, active integer not null default 1, next_due_at bigint, interval_ms bigint,
    on_change integer not null default 0, keeper text, pinned integer not null default 0,
    checks bigint not null default 0, failures bigint not null default 0, first integer not null default 1,
    resolved integer not null default 0, status text, max_rate integer, full_at_us bigint not null default 0,
    queued bigint not null default 0, overflowed bigint not null default 0,
    overflowing integer not null default 0) ${keyedTable}`,
  `create index progress_by_due on progress (next_due_at) where next_due_at is not null`,
  `create index progress_by_keeper on progress (keeper, pinned) where keeper is not null`,
  `create table events (
    id ${serialKey}, topic text not null, event_key text not null, at bigint not null, content text not null,
    unique (topic, event_key))`,
  `create index events_by_topic on events (topic, id)`,
  `create table event_queue (
    flow_id text not null, event_id bigint not null, stale_at bigint, primary key (flow_id, event_id)) ${keyedTable}`,
  `create table event_shapes (topic text not null, shape text not null, primary key (topic, shape)) ${keyedTable}`,
  `create table subscriptions (
    lookup text not null, flow_id text not null, "position" integer not null, subscription text not null,
    primary key (lookup, flow_id, "position")) ${keyedTable}`,
  `create index subscriptions_by_watch on subscriptions (flow_id)`,
  `create table kv (flow_id text primary key, epoch integer not null default 1, reset_at bigint, entries text not null)`,
  `create index kv_of_later_epochs on kv (flow_id) where epoch <> 1`,
  `create table claims (
    flow_id text primary key, number bigint not null, holder text not null, fence integer not null, version integer not null,
    incarnation integer not null, final integer not null, halted text, started_at bigint not null,
    plan text not null, "trigger" text not null, checkpoint text)`,
  `create table checks (
    flow_id text not null, slot integer not null, number bigint not null, version integer not null,
    incarnation integer not null, state text not null, started_at bigint not null, ended_at bigint not null,
    error text, result text not null, "trigger" text not null, trace text not null, primary key (flow_id, slot))`,

  `create table procedures (
    id ${serialKey}, vault_id text not null, flow_id text not null, owner_id text not null, scope text not null,
    version text not null, deleted integer not null, mirror_path text, flow text not null,
    unique (vault_id, flow_id, owner_id))`,
  `create index procedures_mirrored on procedures (vault_id) where mirror_path is not null`,
  `create table procedure_versions (
    id ${serialKey}, procedure_id bigint not null references procedures (id), version text not null, scope text not null,
    state_id text not null, digest text not null, deprecated integer not null, approved_at bigint not null,
    bundle text not null, unique (procedure_id, version))`,
  `create index versions_deprecated on procedure_versions (procedure_id) where deprecated = 1`,
  `create table declined (topic text primary key) ${keyedTable}`,
  `create table procedure_words (
    vault_id text not null, word text ${byteOrder} not null, procedure_id bigint not null,
    primary key (vault_id, word, procedure_id)) ${keyedTable}`,
  `create index words_by_procedure on procedure_words (procedure_id, word)`,

  `create table runs (
    id ${serialKey}, run_id text not null unique, vault_id text not null, flow_id text not null,
    procedure_id bigint not null references procedures (id), owner_id text not null, scope text not null,
    runner_id text not null, is_open integer not null, started_at bigint not null, worktree text, session text,
    context text not null, record text not null)`,
  `create index runs_by_vault on runs (vault_id, id)`,
  `create index runs_by_flow on runs (vault_id, flow_id, id)`,
  `create index runs_open on runs (vault_id, id) where is_open = 1`,
  `create table run_log (
    id ${serialKey}, run_id text not null, at bigint not null, actor_id text, action text not null, ordinal integer,
    detail text)`,
  `create index log_by_run on run_log (run_id, id)`,
  `create table proof_watches (flow_id text primary key, run_id text not null, label text not null) ${keyedTable}`,

  `create table sightings (
    vault_id text not null, person_id text not null, signal text not null, hash text not null, session text not null,
    times integer not null, at bigint not null, primary key (vault_id, person_id, signal, hash, session)) ${keyedTable}`,
  `create table sequences (
    vault_id text not null, person_id text not null, session text not null, at bigint not null, ids text not null,
    primary key (vault_id, person_id, session))`,
  `create index sequences_by_time on sequences (vault_id, person_id, at)`,
  `create table candidates (
    id ${serialKey}, candidate_id text not null unique, vault_id text not null, person_id text not null,
    session text not null, is_listed integer not null, structure text not null, record text not null)`,
  `create index candidates_by_person on candidates (vault_id, person_id, id)`,
];

// The API of a Heed script. A script is the body of a strict async function, with no imports, timers or eval.
// Every host call is checked against the manifest. A failed call rejects with an Error: `error.data.code` is the error
// code, and `error.data.reason` is the message without the name of the call. With sink_instance_expired,
// `error.data.detail` is `{ flow_id, expires_at_ms }`.

type Json = string | number | boolean | null | Json[] | { [key: string]: Json | undefined };

/** This watch's parameter values, in canonical form, with defaults applied. */
declare const params: Record<string, string | number>;

/** The agent that owns this watch. */
declare const self: { agent_id: string };

/** The cause of this check. */
declare const trigger: {
  /** No check has succeeded since the watch was opened or reopened. */
  first?: true;
  kind?: 'schedule' | 'change';
  /** The scheduled time, in Unix milliseconds. */
  due?: number;
  /** The due time was missed, for example because the machine was off. */
  catch_up?: true;
  dry_run?: true;
  /** `headers` are for subscription filtering and may disagree with `body`. Base decisions on `body`. */
  event?: {
    module: string;
    name: string;
    version: number;
    event_key: string;
    headers: Record<string, string>;
    body: Json;
    /** When an agent's event was published, in Unix milliseconds. */
    published_at?: number;
  };
};

/** A key-value store that persists between checks. Limits: 256 bytes per key, 64 KiB per value, 1 MiB in total. */
declare const kv: {
  get<T = Json>(key: string): Promise<T | null>;
  set(key: string, value: unknown): Promise<true>;
  delete(key: string): Promise<true>;
};

type FileKind = 'file' | 'dir' | 'symlink' | 'other';
type FileStat = { exists: false } | { exists: true; kind: FileKind; size: number; mtime_ms: number };

interface FileInfo {
  /** Stays the same when the file is renamed or written, and differs for a file that replaces it. */
  file_id: string;
  path: string;
  kind: FileKind;
  size: number;
  mtime_ms: number;
  /** When the file was last written or renamed, or its metadata changed. */
  ctime_ms: number;
  /** Null if the file system does not record when a file was created. */
  birthtime_ms: number | null;
}

/** Literal text or an RE2 regular expression. A match cannot span lines. */
type Pattern = { text: string } | { regex: string };

/** Pass as `options.cursor` to the next `fs.search`, which then reads only the appended bytes. */
type SearchCursor = { offset: number; size: number; mtime: number; mark: string; file_id?: string };

/** `pattern` is the index of the first matching pattern. `partial` marks an unterminated line. */
type LineMatch = {
  pattern: number;
  line: string;
  partial: boolean;
  /** Starts at 1. Present with `options.numbered`. */
  line_number?: number;
};

interface SearchResult {
  /** At most 20. */
  matches: LineMatch[];
  count: number;
  /** The last of the `count` matching lines, or null if there is none. */
  last_line: string | null;
  cursor: SearchCursor;
  /** The file was truncated, replaced or edited since `options.cursor`, so the search began at its start. */
  rewritten: boolean;
  /** The rewrite changed neither the size nor the sampled bytes, so it may have been only `touch -m`. */
  identical: boolean;
  /** The file is UTF-32, or UTF-16 without a byte-order mark, so text in it cannot be found. */
  undecodable: boolean;
  /** The present name of the file that was searched. */
  name: string;
}

interface SearchOptions {
  cursor?: SearchCursor | null;
  all?: boolean;
  numbered?: boolean;
  /**
   * For bundled templates: searches the file that `cursor` is in, which had this name and may since have been renamed
   * within the directory of `path`.
   */
  formerName?: string;
}

interface FsApi {
  stat(path: string): Promise<FileStat>;
  /** Reads at most 1 MiB of UTF-8 text. */
  read(path: string, options?: { maxBytes?: number }): Promise<{ text: string }>;
  list(path: string): Promise<{ name: string; kind: FileKind }[]>;
  /** Replaces the file atomically. */
  write(path: string, text: string): Promise<{ bytes: number }>;
  /** Finds the first matching line in a file of any size. With `options.all`, counts every matching line. */
  search(path: string, patterns: Pattern[], options?: SearchOptions): Promise<SearchResult>;
  /** Returns a cursor at the end of the file, from which `search` finds only what is written later. */
  seekEnd(path: string): Promise<SearchCursor>;
  /**
   * Lists the at most 1,000 entries that match `pattern`, whose last segment may contain `*` and `?`. If `pattern`
   * itself exists, it is the only entry. A symbolic link that a wildcard matches is not followed.
   */
  glob(pattern: string): Promise<FileInfo[]>;
  /** Returns the hex SHA-256 of a file of any size. */
  hash(path: string): Promise<string>;
}
declare const fs: FsApi;

interface Commit {
  sha: string;
  subject: string;
  author_ms: number;
}

declare const git: {
  /** Resolves `ref` to a commit SHA. */
  revParse(repo: string, ref: string): Promise<string>;
  /** Lists commits, newest first. `maxCount` defaults to 100. `ref` may be a revision range. */
  log(repo: string, options?: { ref?: string; path?: string; sinceMs?: number; maxCount?: number }): Promise<Commit[]>;
  describeTags(repo: string, options?: { pattern?: string }): Promise<{ nearest: string | null; tags: string[] }>;
  show(repo: string, rev: string, path: string): Promise<string>;
  diff(repo: string, from: string, to: string, options?: { path?: string }): Promise<string>;
};

/** Lengthens the time for which a `probe` grant shares a response. */
interface CacheOptions {
  periodMs: number;
  /** Is not sent. A response that was cached under another revision is not reused. */
  revision?: string;
}

interface FetchOptions {
  /** Request headers. Credential and message-framing headers are reserved for Heed. */
  headers?: Record<string, string>;
  /** Disables backoff after repeated failures, for a watch that waits for the server to recover. */
  expectDown?: boolean;
  cache?: CacheOptions;
}

interface FetchReply {
  status: number;
  /** Response headers, with lower-case names. */
  headers: Record<string, string>;
  /** At most 5 MiB, decoded with the charset that a browser would detect. */
  body: string;
  /** When the response was last fetched or revalidated. A `probe` grant shares a cached response for `period_ms`. */
  read_at: number;
  period_ms: number;
  /** Whether the request included the grant's credential. */
  authenticated: boolean;
}

/** `dropped` means that the port accepted the connection and closed it without sending data. */
type PortState = 'open' | 'refused' | 'dropped';

type LocalGetReply =
  | {
      status: number;
      tls: boolean;
      /**
       * Whether the body contains the `text` parameter, or null if that is empty. `truncated`: not in the part that was
       * read before a limit. `unreadable`: the body cannot be decompressed. `denied`: the port is neither allowed nor
       * owned by the project's `heed exec`, which must be that of `worktree` if `portOwner` is granted.
       */
      text: 'found' | 'absent' | 'truncated' | 'unreadable' | 'denied' | null;
    }
  | { status: null; error: 'refused' | 'dropped' | 'timeout' | 'not_http' };

/**
 * `accepted`: the server is in the watch's worktree, or in none of the project's. `unknown`: no process that listens is
 * visible. `run` is set if `heed exec` started it there, and `deleted_directory` if its working directory was deleted.
 */
type PortOwner =
  | { kind: 'accepted' | 'unknown' }
  | { kind: 'other_worktree'; pid: number; worktree: string; run: string | null; deleted_directory: string | null };

interface NetApi {
  /** Sends an HTTPS request to port 443, and follows up to 5 redirects to granted URLs. */
  fetch(url: string, options?: FetchOptions & { method?: 'GET' | 'HEAD' }): Promise<FetchReply>;
  /**
   * Returns a page's visible text, or JSON with sorted keys, and its SHA-256. `select` is a CSS selector or a JSON
   * pointer. `text` is null if `select` matches nothing or `status` is not 2xx. `caveat` says why `text` may not be
   * the page's content, as with a binary body, and is otherwise null.
   */
  text(
    url: string,
    options?: FetchOptions & { select?: string },
  ): Promise<{ status: number; text: string | null; hash: string | null; caveat: string | null }>;
  /** Connects to `port` on the loopback interface. Sends no data. */
  portState(port: number): Promise<PortState>;
  /** Whether `portState` is `open`. */
  listening(port: number): Promise<boolean>;
  /** Sends a GET for the `path` parameter to the loopback port in the `port` parameter. Follows no redirect. */
  localGet(): Promise<LocalGetReply>;
  /** Whether a worktree other than the `worktree` parameter owns the port in the `port` parameter. Triggers no check. */
  portOwner(): Promise<PortOwner>;
  /**
   * Runs one of Heed's read-only GraphQL queries that the grant's `queries` lists, and returns its `data`. `host` is the
   * forge's site. Returns null, and sends nothing, if no token covers `repo`.
   */
  query<T = Json>(
    name: 'pull_request_state' | 'viewer_login' | 'merge_request_approvers',
    variables: { host: string; repo: string; number: number; after?: string },
    options?: { cache?: CacheOptions },
  ): Promise<T | null>;
  /**
   * Reads a CI job's log within 4 s, and returns the command that failed and the lines that explain it, with secrets
   * redacted. Requires the grant's `job_logs`. `host` is the GitHub or GitLab site.
   */
  jobFailure(job: { host: string; repo: string; job: number }): Promise<{ command: string | null; lines: string[] }>;
}
declare const net: NetApi;

/** `rebooted`: the host has restarted since the watch was set. `unknown`: Heed can no longer see the process. */
type ProcessStatus = { state: 'running'; name: string } | { state: 'exited' | 'rebooted' | 'unknown' };

declare const proc: {
  /** The status of the process that had the `pid` parameter when the watch was set. A zombie has exited. */
  status(): Promise<ProcessStatus>;
};

interface SessionStatus {
  session: string;
  worktree: string;
  /** `waiting` and `idle` have both stopped. `idle` has no live watch, unread notice or undecided request. */
  state: 'working' | 'waiting' | 'idle' | 'closed';
  /** Null if a turn is unfinished, or none has been taken. */
  stopped_at: number | null;
  last_turn_at: number;
  watches: string[];
  unread_count: number;
  request_count: number;
}

interface SetMember {
  id: string;
  /** The manifest's `agent.fail_on` names it. */
  fails_set: boolean;
  note: string | null;
  /** Why an unfinished member is not being checked. */
  problem: 'disabled' | 'failing' | null;
  result: { outcome: 'met' | 'failed' | 'expired' | 'ended'; title: string; body: string; at: number | null } | null;
}

/** With `on_change`, a check follows when the conversation stops or ends, or a member has a result. */
declare const agent: {
  /** Returns the conversation in the manifest's `agent.session`, or null once its record has been deleted. */
  session(): Promise<SessionStatus | null>;
  /** Lists the watches in `agent.members` and `agent.fail_on`, in the order of their results. Unfinished ones are last. */
  members(): Promise<SetMember[]>;
};

declare const text: {
  matches(text: string, pattern: Pattern): Promise<boolean>;
  /** Returns the lines that differ between `before` and `after`, each prefixed with `+ ` or `- `. */
  diff(before: string, after: string): Promise<string[]>;
  /** Returns the hex SHA-256 of `text`. */
  hash(text: string): Promise<string>;
};

interface Item {
  /** At most 200 characters. */
  title: string;
  /** At most 4,096 bytes. It is shown to agents as quoted text, so put untrusted text here. */
  body: string;
  /** At most 8,192 bytes as JSON. */
  data?: Json;
  links?: { kind: 'url'; url: string }[];
}

declare const sink: {
  /** Adds `item` to the inbox of `agent`. It replaces this watch's previous item with the same `replace_key`. */
  digest(
    agent: string,
    item: Item,
    action?: 'silent' | 'piggyback' | 'wake' | null,
    options?: { replace_key?: string },
  ): Promise<true>;
  /** Sets the status line that watch lists show for this watch. */
  status(agent: string, text: string): Promise<true>;
  wait: {
    /** Sets the `outcome` of this check's items, which determines the exit status of `heed wait`. */
    resolve(outcome: 'met' | 'failed', note?: string): Promise<true>;
  };
};

declare const instance: {
  /** Ends this watch when the check ends. */
  end(): Promise<true>;
};

/** Schedules one more check in `ms` milliseconds, to confirm a result. Requires `on_change` in the manifest. */
declare function again(ms: number): Promise<true>;
declare function now(): Promise<number>;
declare function random(): Promise<number>;
declare function step<T>(label: string, run: () => T | Promise<T>): Promise<T>;

/** Output is recorded in the check's history. */
declare const console: Record<'log' | 'info' | 'warn' | 'error' | 'debug', (...values: unknown[]) => void>;

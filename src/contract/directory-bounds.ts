export interface Project {
  id: string;
  vaultId: string;
  /** The main checkout. */
  root: string;
  /** Set if the repository was not at `root/.git` when the project was initialized, as for a submodule. */
  gitDirectory: string | null;
  /** Identifies the root after it has been moved, until `project.move` records its new path. */
  rootIdentity: string | null;
}

/** A path that a person allowed for a vault. */
export interface AllowedPath {
  path: string;
  /** The other project that contained `path` when it was allowed. */
  projectId: string | null;
  /** Distinguishes that project's root from a later directory at the same path. */
  rootIdentity: string | null;
}

/** The stored data that determines which directories a principal's watches and proofs can access. */
export interface DirectoryBounds {
  /** Contains one subdirectory of `heed exec` logs per project. */
  logsRoot: string;
  /** Every project, including those that the principal cannot read. */
  projects: Project[];
  vaultIds: string[];
  allowedPaths: AllowedPath[];
  /** Maps a command id to a project id, for the logs that 0.1.0 wrote directly into `logsRoot`. */
  logOwners: Record<string, string>;
}

export const EMPTY_DIRECTORY_BOUNDS: DirectoryBounds = {
  logsRoot: '',
  projects: [],
  vaultIds: [],
  allowedPaths: [],
  logOwners: {},
};

/** Owns the logs of agents without a project, and the logs whose project is not recorded. */
export const UNKNOWN_PROJECT_ID = 'project_unknown';

export const UPGRADE_WARNING =
  "The upgraded bundled templates are not approved yet, so this release's fixes to them are not in force. The operator approves the card in: heed tray";

import { existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { sha256 } from '../core/digest.ts';
import { detectRepoLayout } from '../git/layout.ts';
import type { Home } from './home.ts';

export const ENROLMENTS_DIRECTORY = 'projects';

export interface Enrolment {
  project: string;
  agent_id: string;
  agent_token: string;
}

function* walkAncestors(start: string): Generator<string> {
  for (let directory = realpathSync.native(start); ; directory = dirname(directory)) {
    yield directory;
    if (directory === dirname(directory)) return;
  }
}

/** An empty `.git` directory does not count. Codex's sandbox creates one in /tmp while it runs a command. */
function isCheckoutRoot(directory: string): boolean {
  const dotGit = join(directory, '.git');
  return existsSync(join(dotGit, 'HEAD')) || (existsSync(dotGit) && statSync(dotGit).isFile());
}

/** Returns the root of the checkout that contains `directory`, if any. */
export function findCheckoutRoot(directory: string): string | undefined {
  return [...walkAncestors(directory)].find((candidate) => isCheckoutRoot(candidate));
}

/** A linked worktree belongs to the project of its main checkout. */
export function resolveMainCheckout(directory: string): string {
  const layout = isCheckoutRoot(directory) ? detectRepoLayout(directory) : undefined;
  if (!layout || layout.gitDir === layout.commonDir) return directory;
  return basename(layout.commonDir) === '.git' ? dirname(layout.commonDir) : layout.commonDir;
}

/**
 * Lists the checkout that contains `directory`, and then those that it is nested in, as a submodule is. The list ends at
 * a linked worktree, which has its own agents even if it is inside the main checkout.
 */
export function listEnclosingCheckouts(directory: string): string[] {
  const checkouts = [...walkAncestors(directory)].filter((candidate) => isCheckoutRoot(candidate));
  const linkedIndex = checkouts.findIndex((checkout) => resolveMainCheckout(checkout) !== checkout);
  return linkedIndex === -1 ? checkouts : checkouts.slice(0, linkedIndex + 1);
}

/** Returns the project path that `heed init` would enrol from `directory`. */
export function resolveProjectPath(directory: string): string {
  return resolveMainCheckout(findCheckoutRoot(directory) ?? realpathSync.native(directory));
}

/** Agent tokens. They are stored in the home, so that they cannot be committed to a repository. */
export class Enrolments {
  readonly #home: Home;
  readonly #daemonUrl: string;

  /** Tokens are keyed by `remoteUrl`, so that each is sent only to the daemon that issued it. */
  constructor(home: Home, remoteUrl: string | undefined) {
    this.#home = home;
    this.#daemonUrl = remoteUrl ?? '';
  }

  findByProject(project: string): Enrolment | undefined {
    const text = this.#home.read(this.#getFileName(project));
    return text ? (JSON.parse(text) as Enrolment) : undefined;
  }

  findNearest(directory: string): Enrolment | undefined {
    for (const candidate of walkAncestors(directory)) {
      const enrolment = this.findByProject(candidate) ?? this.findByProject(resolveMainCheckout(candidate));
      if (enrolment) return enrolment;
    }
    return undefined;
  }

  save(enrolment: Enrolment): void {
    this.#home.write(this.#getFileName(enrolment.project), JSON.stringify(enrolment));
  }

  remove(project: string): void {
    rmSync(this.#home.getPath(this.#getFileName(project)), { force: true });
  }

  #getFileName(project: string): string {
    return join(ENROLMENTS_DIRECTORY, `${sha256(this.#daemonUrl + project)}.json`);
  }
}

/** Returns the root for runs, projections and shared bundles: the checkout, or else the enrolled project. */
export function resolveWorkspaceRoot({ enrolments }: { enrolments: Enrolments }, directory: string): string {
  const [checkout, project] = [findCheckoutRoot(directory), enrolments.findNearest(directory)?.project];
  return checkout ?? project ?? realpathSync.native(directory);
}

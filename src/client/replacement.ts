import gt from 'semver/functions/gt.js';
import { BUILD, findInstallationError, INSTALL_DIRECTORY, readBuild, VERSION } from '../core/installation.ts';
import type { DaemonInfo } from './home.ts';

/** Whether the directory that the daemon started from no longer holds its build. */
export function hasLostInstallation({ build }: DaemonInfo): boolean {
  return build !== undefined && readBuild(build.directory)?.id !== build.id;
}

/**
 * Installed builds are ordered by version and then by build time, so two of them never replace each other's daemon
 * in turn. A process whose own installation has changed replaces nothing, because it cannot start its own build.
 */
export function shouldReplaceDaemon(daemon: DaemonInfo): boolean {
  const { version, build } = daemon;
  if (!BUILD || (version === VERSION && build?.id === BUILD.id && build.directory === INSTALL_DIRECTORY)) return false;
  const isLaterBuild = build?.id !== BUILD.id && BUILD.built_at > (build?.built_at ?? 0);
  const isPreferred = version === VERSION ? isLaterBuild || hasLostInstallation(daemon) : gt(VERSION, version);
  return isPreferred && findInstallationError() === undefined;
}

import { spawnSync } from 'node:child_process';

export const canMount = spawnSync('unshare', ['--mount', 'mount', '-t', 'tmpfs', 'none', '/tmp']).status === 0;

/** Root bypasses directory permissions unless it drops CAP_DAC_OVERRIDE. */
export const [unprivileged, ...unprivilegedFlags] =
  process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override'] : ['env'];
export const canObeyPermissions = spawnSync(unprivileged, [...unprivilegedFlags, 'true']).status === 0;

export const canUnshare = (flags) => spawnSync('unshare', [...flags, 'true']).status === 0;

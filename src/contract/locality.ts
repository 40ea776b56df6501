/** Carries the content of the home's `local.key`, which only a process on the daemon's host can read. */
export const LOCAL_KEY_HEADER = 'x-heed-local-key';

const LOOPBACK_PATTERN = /^(?:localhost|127(?:\.\d{1,3}){3}|::1|\[::1\])$/i;

export const isLoopback = (host: string): boolean => LOOPBACK_PATTERN.test(host);

import { join, resolve } from 'node:path';
import type { ConfigScope } from '../client/conversations.ts';
import type { Harness } from '../contract/enums.ts';
import { skipIfFileMissing } from '../core/errors.ts';
import { readBoundedFile, readTextFile } from '../core/files.ts';
import { resolveMainCheckout } from '../client/project.ts';
import { ADAPTERS } from './adapters/index.ts';
import type { CheckoutLocation, ConnectOptions } from './harness.ts';

function containsHook(path: string | undefined, harness: Harness, role: string): boolean {
  const text = path && skipIfFileMissing(() => readBoundedFile(path).toString());
  return text?.includes(` hook ${harness} ${role}`) ?? false;
}

function locateUserHookFile(harness: Harness): string | undefined {
  const { userScope, hookFile } = ADAPTERS[harness];
  return userScope?.locateFiles(process.env)[hookFile];
}

/** Whether the hook file of `checkout` has any of Heed's hooks for `harness`, or the hook for `role` if one is given. */
export function hasOwnHooks(checkout: string, harness: Harness, role = ''): boolean {
  return containsHook(join(checkout, ADAPTERS[harness].hookFile), harness, role);
}

/** Like `hasOwnHooks`, for the user's hook file. */
export const hasUserHooks = (harness: Harness, role = ''): boolean =>
  containsHook(locateUserHookFile(harness), harness, role);

/** Like `hasOwnHooks`, for `root` and its main checkout. */
export function hasProjectHooks(root: string, harness: Harness, role = ''): boolean {
  return hasOwnHooks(root, harness, role) || hasOwnHooks(resolveMainCheckout(root), harness, role);
}

/** Like `hasOwnHooks`, for `scope`. The default is the project's hooks if it has any, and otherwise the user's. */
export function hasHooks(root: string, harness: Harness, role = '', scope?: ConfigScope): boolean {
  const isProjectScope = scope !== 'user' && hasProjectHooks(root, harness);
  return isProjectScope ? hasProjectHooks(root, harness, role) : hasUserHooks(harness, role);
}

/** Whether the harness's settings show that it runs the project's hooks in the checkout `root`. */
export async function runsProjectHooks(root: string, harness: Harness): Promise<boolean> {
  if (!hasProjectHooks(root, harness)) return false;
  const adapter = ADAPTERS[harness];
  const { hookCheckout, obstacle } = await adapter.inspectSettings(locateCheckout(root), process.env);
  // In a project at the user's home directory, the two hook files can be one.
  const isUserFile = join(hookCheckout, adapter.hookFile) === locateUserHookFile(harness);
  return !isUserFile && obstacle?.state !== 'fault' && hasOwnHooks(hookCheckout, harness);
}

/**
 * Returns the options with which `heed connect` wrote the files, so that a repair retains them. `userPaths` selects the
 * user scope.
 */
export function detectConnectOptions(
  root: string,
  harness: Harness,
  userPaths?: Record<string, string>,
): ConnectOptions {
  const { channelFile, wakeMethod } = ADAPTERS[harness];
  const channelPath = channelFile && resolve(root, userPaths?.[channelFile] ?? channelFile);
  const channelText = channelPath && skipIfFileMissing(() => readTextFile(channelPath));
  return {
    headless: wakeMethod.kind !== 'hold' && hasHooks(root, harness, 'hold', userPaths ? 'user' : 'project'),
    channel: /\bmcp\W+--channel\b/.test(channelText ?? ''),
  };
}

export const locateCheckout = (worktree: string): CheckoutLocation => ({
  worktree,
  mainCheckout: resolveMainCheckout(worktree),
});

/** Whether the project's hooks for `harness` claim watches for their session after a tool has set them. */
export function hasClaimingHooks(root: string, harness: Harness): boolean {
  return ADAPTERS[harness].sessionIdentity.kind === 'claim' && hasHooks(root, harness);
}

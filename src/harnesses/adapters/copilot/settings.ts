// When Copilot CLI loads an extension, as observed with 1.0.102.
import { getErrorMessage, skipIfFileMissing } from '../../../core/errors.ts';
import { getValueAtPath } from '../../../core/json.ts';
import { getJsonValue } from '../../config-files/edit-json.ts';
import { readConfigFile } from '../../config-files/read-config-file.ts';
import type { HookReport } from '../../harness.ts';

function readSettings(path: string): unknown {
  try {
    return getJsonValue(skipIfFileMissing(() => readConfigFile(path))?.trim() || '{}', []);
  } catch (error) {
    throw new Error(`${path} cannot be read: ${getErrorMessage(error)}.`, { cause: error });
  }
}

export function findObstacle(path: string, extensionId: string): HookReport['obstacle'] {
  const settings = readSettings(path);
  const createFault = (detail: string) => ({ state: 'fault', detail }) as const;
  if (getValueAtPath(settings, ['experimental']) !== true)
    return createFault(`Copilot CLI loads no extension unless ${path} sets experimental. Run: copilot --experimental`);
  const disabledIds = getValueAtPath(settings, ['extensions', 'disabledExtensions']);
  const isDisabled =
    getValueAtPath(settings, ['extensions', 'mode']) === 'disabled' ||
    (Array.isArray(disabledIds) && disabledIds.includes(extensionId));
  return isDisabled
    ? createFault(`${path} disables the extension ${extensionId}. In Copilot CLI, enable it with /extensions.`)
    : undefined;
}

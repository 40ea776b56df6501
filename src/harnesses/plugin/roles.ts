import { writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { Connection } from '../../client/connection.ts';
import type { Harness } from '../../contract/enums.ts';
import { getBuiltFilePath } from '../../core/installation.ts';
import { runBridge } from './bridge.ts';

/** Prints the URL of this installation's plugin, or nothing if the loader must not run it. */
function locatePlugin(connection: Connection, harness: Harness): void {
  if (connection.findAgentToken(process.cwd()) === undefined) return;
  writeFileSync(1, pathToFileURL(getBuiltFilePath(`plugins/${harness}.js`)).href);
}

export const PLUGIN_HANDLERS = { locate: locatePlugin, bridge: runBridge };

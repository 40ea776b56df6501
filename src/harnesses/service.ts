import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Home } from '../client/home.ts';
import { getLauncherPath } from './launcher.ts';

export interface ServiceDefinition {
  path: string;
  text: string;
  enableCommands: string[][];
  disableCommands: string[][];
}

const LAUNCHD_LABEL = 'dev.heed.daemon';

const quoteForSystemd = (text: string): string => JSON.stringify(text).replaceAll('%', '%%');
const escapeXml = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

/**
 * Builds a service that starts the daemon at login and after a crash, but not after `heed stop`. The service keeps the
 * current PATH, so that the daemon finds git.
 */
export function buildServiceDefinition(
  home: Home,
  platform: NodeJS.Platform,
  env: NodeJS.ProcessEnv,
): ServiceDefinition {
  const [launcher, searchPath, log] = [getLauncherPath(home), env['PATH'] ?? '', home.getPath('daemon.log')];
  if (platform === 'darwin') {
    const path = join(homedir(), 'Library/LaunchAgents', `${LAUNCHD_LABEL}.plist`);
    const domain = `gui/${process.getuid?.()}`;
    const text = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0"><dict>
  <key>Label</key><string>${LAUNCHD_LABEL}</string>
  <key>ProgramArguments</key><array><string>${escapeXml(launcher)}</string><string>serve</string><string>--background</string></array>
  <key>EnvironmentVariables</key><dict><key>PATH</key><string>${escapeXml(searchPath)}</string></dict>
  <key>StandardErrorPath</key><string>${escapeXml(log)}</string>
  <key>ProcessType</key><string>Interactive</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict></plist>
`;
    return {
      path,
      text,
      enableCommands: [['launchctl', 'bootstrap', domain, path]],
      disableCommands: [['launchctl', 'bootout', `${domain}/${LAUNCHD_LABEL}`]],
    };
  }
  const text = `[Unit]
Description=Heed, which watches for coding agents

[Service]
ExecStart=/bin/sh ${quoteForSystemd(launcher).replaceAll('$', '$$$$')} serve --background
Environment=${quoteForSystemd(`PATH=${searchPath}`)}
Restart=on-failure

[Install]
WantedBy=default.target
`;
  const buildSystemctlCommand = (...args: string[]): string[] => ['systemctl', '--user', ...args];
  const path = join(env['XDG_CONFIG_HOME'] || join(homedir(), '.config'), 'systemd/user/heed.service');
  return {
    path,
    text,
    enableCommands: [buildSystemctlCommand('daemon-reload'), buildSystemctlCommand('enable', '--now', 'heed')],
    disableCommands: [buildSystemctlCommand('disable', '--now', 'heed')],
  };
}

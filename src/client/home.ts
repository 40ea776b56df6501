import { mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { skipIfFileMissing } from '../core/errors.ts';
import { expandHome } from '../core/paths.ts';
import { replaceFile } from '../core/write-file.ts';

export interface DaemonInfo {
  url: string;
  pid: number;
  version: string;
  /** Absent in the file that 0.1.0 wrote. */
  build?: { id: string; built_at: number; directory: string };
}

/** The script in the home through which hooks and services run Heed. */
export const LAUNCHER_FILE = 'bin/heed';

/** The directory that holds one daemon's state, and the files through which Heed's processes discover each other. */
export class Home {
  readonly directory: string;

  constructor(directory: string | undefined) {
    this.directory = directory ? resolve(expandHome(directory)) : join(homedir(), '.heed');
  }

  getPath(...names: string[]): string {
    return join(this.directory, ...names);
  }

  /** Contains the logs of `heed exec`. It is a sibling of the home, because watches may not read the home. */
  get logsRoot(): string {
    return `${this.directory}-logs`;
  }

  create(): void {
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
  }

  read(name: string): string | undefined {
    return skipIfFileMissing(() => readFileSync(this.getPath(name), 'utf8'));
  }

  /** Replaces the file atomically, so that a reader never sees a partial write. */
  write(name: string, text: string, mode = 0o600): void {
    const path = this.getPath(name);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    replaceFile(path, text, { mode, flush: true });
  }

  /** The secret with which a caller proves that it runs on the daemon's host. The daemon creates it. */
  readLocalKey(): string | undefined {
    return this.read('local.key')?.trim() || undefined;
  }

  /** Reads daemon.json, which remains after a crash and is removed by a clean shutdown. */
  readDaemonInfo(): DaemonInfo | undefined {
    const text = this.read('daemon.json');
    return text ? (JSON.parse(text) as DaemonInfo) : undefined;
  }
}

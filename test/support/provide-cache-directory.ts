import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

declare module 'vitest' {
  interface ProvidedContext {
    cacheDirectory: string;
  }
}

/** Provides a directory that the processes of all tests share. Each run starts empty, so nothing accumulates. */
export default function setup(project) {
  const directory = mkdtempSync(join(tmpdir(), 'heed-cache-'));
  project.provide('cacheDirectory', directory);
  return () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
}

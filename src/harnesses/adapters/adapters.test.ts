import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { Home } from '../../client/home.ts';
import { HARNESS_NAMES } from '../../contract/enums.ts';
import { createLaunchCommands } from '../launcher.ts';
import { ADAPTERS } from './index.ts';

const WAKE_ROLES = { 'background-hook': 'wake', queue: 'stop', hold: 'hold', plugin: 'locate' };

it('registers an adapter for every harness name', () => {
  expect(Object.keys(ADAPTERS).toSorted()).toEqual(HARNESS_NAMES.toSorted());
});

it('has one directory for every harness name', () => {
  const directories = readdirSync(import.meta.dirname, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(directories.map(({ name }) => name).toSorted()).toEqual(HARNESS_NAMES.toSorted());
});

it.each(HARNESS_NAMES)('%s registers the hook of its wake method in its hookFile', (name) => {
  const adapter = ADAPTERS[name];
  const launch = createLaunchCommands(new Home('/heed-home'), name);
  const files = { ...adapter.buildJsonEntries(launch, {}), ...adapter.buildGeneratedFiles?.(launch) };
  expect(JSON.stringify(files[adapter.hookFile])).toContain(` hook ${name} ${WAKE_ROLES[adapter.wakeMethod.kind]}`);
});

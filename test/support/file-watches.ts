import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '../../src/core/duration.ts';
import { writeTestFile } from './files.ts';
import { createTestDaemon } from './test-daemon.ts';

/** A daemon whose manual clock starts at the real time, so that advancing it ages files, whose birth time is fixed. */
export async function createFileFixture() {
  const heed = await createTestDaemon();
  await heed.advanceClock(Date.now() - heed.clock.now());
  const getPath = (name) => join(heed.root, name);

  /** Writes a file whose mtime is the manual clock's time. */
  function writeNow(name, content) {
    const path = writeTestFile(getPath(name), content);
    utimesSync(path, new Date(heed.clock.now()), new Date(heed.clock.now()));
    return path;
  }

  /** Returns the watch after a check of the present files, both before and after the clock advances by `ms`. */
  async function checkAfter({ flow_id }, ms = 0) {
    for (const stepMs of [0, ms]) {
      await heed.advanceClock(stepMs);
      await heed.runCheck({ flow_id }).catch(async (error) => {
        if ((await heed.waitForCheck(flow_id)).state !== 'ended') throw error;
      });
    }
    return heed.waitForCheck(flow_id);
  }

  const watchFile = (name, params = {}) =>
    heed.createBundledWatch('file', { path: getPath(name), every: '1d', ...params }, { expires_in: '30d' });

  /** A script's clock also advances in real time, so the step exceeds each of the template's short delays by far. */
  const checkLater = (watch) => checkAfter(watch, MINUTE);

  return { ...heed, checkLater, getPath, writeNow, checkAfter, watchFile };
}

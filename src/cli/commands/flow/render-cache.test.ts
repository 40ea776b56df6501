import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { buildDraft, buildStep } from '../../../../test/support/bundles.ts';
import { createTestDaemon } from '../../../../test/support/test-daemon.ts';
import { renderWithFidelity } from '../../../procedures/format/projection/fidelity.ts';
import { validateBundle } from '../../../procedures/format/validate.ts';
import { withCachedRenderer } from './render-cache.ts';

it('reuses a rendering until its digest changes, and is deleted with any procedure', async () => {
  const heed = await createTestDaemon();
  const cachePath = join(heed.home, 'render-cache');
  const [first, second] = ['Run `echo $1`.', 'Wait.'].map((instruction) =>
    validateBundle(buildDraft({}, [buildStep('Step', { instruction })]), 0),
  );
  function renderCached(bundle, digest) {
    const otherDigests = Array.from({ length: 50 }, (_, index) => [`flow_p${index}`, '']);
    const digests = new Map([...otherDigests, ['flow_release', digest]]);
    const options = { cachePath, root: heed.root, digests, listsDroppedFields: true };
    return withCachedRenderer(options, async (render) => render(bundle, 'cursor_skill'));
  }
  const expected = renderWithFidelity(first, 'cursor_skill');
  expect(expected.companionFiles.size).toBe(1);
  expect(await renderCached(first, 'a')).toEqual(expected);
  expect(await renderCached(second, 'a')).toEqual(expected);
  expect(await renderCached(second, 'b')).toEqual(renderWithFidelity(second, 'cursor_skill'));

  await heed.saveProcedure(buildDraft());
  expect(existsSync(cachePath)).toBe(true);
  await heed.decideProposal(await heed.agent('procedure.delete', { flow_id: 'flow_release', intent: 'x' }));
  expect(existsSync(cachePath)).toBe(false);
});

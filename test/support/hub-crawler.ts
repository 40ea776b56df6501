import { expect } from 'vitest';
import { PAGE_ROUTES } from '../../hub/routes.ts';
import { PERSON_ROLES } from '../../src/contract/caller.ts';
import { buildDraft, buildStep } from './bundles.ts';
import { writeTestFile } from './files.ts';
import { MARKUP } from './hub-fixture.ts';
import { buildTemplateSource } from './templates.ts';

/** With `seedMarkup`, every role has a link to each of these. */
const DETAIL_VIEWS = [
  'watches/*',
  'watches/commands/*/*',
  'templates/*/*?script',
  'procedures/*/*',
  'procedures/*/new',
  'runs/*/*?report',
  'settings?policies',
];

/** Gives every page something to show to each role, with markup in each text that a user writes. */
export async function seedMarkup({ operator, agent, root, getPerson, addPrincipal, createWatch }) {
  const buildMarkupDraft = (version, title) => ({
    ...buildDraft({ version, title, summary: MARKUP }, [buildStep(title)]),
    intent: MARKUP,
  });
  const { proposal_id } = await agent('procedure.propose', buildMarkupDraft('1.0.0', MARKUP));
  await operator('tray.decide', { id: proposal_id, approve: true, reason: MARKUP });
  const { state_id } = await agent('procedure.get', { flow_id: 'flow_release' });
  await agent('procedure.propose', { ...buildMarkupDraft('1.0.1', `${MARKUP} again`), base_state_id: state_id });
  await agent('package.propose', { ...buildTemplateSource({ purpose: MARKUP }, `// ${MARKUP}`), intent: MARKUP });
  await agent('session.open', { session: 'one', worktree: `/code/${MARKUP}`, harness: 'codex' });
  const { run_id } = (await agent('run.start', { flow_id: 'flow_release', session: 'one' })).run;
  await agent('run.advance', { run_id, to_status: 'done', reason: MARKUP });
  const log = writeTestFile(`${root}/dev.run_0123456789ab.log`, MARKUP);
  for (const role of PERSON_ROLES) {
    const ownedAgent = await addPrincipal('agent', {
      name: `${role}${MARKUP}${'x'.repeat(30)}`,
      owner: (await getPerson(role)).id,
    });
    await ownedAgent('command.start', { name: 'dev', run: 'run_1', log, command_line: MARKUP });
    await createWatch(
      { path: `${root}/build.log`, until: 'contains', text: MARKUP },
      { template: 'file', note: MARKUP },
      ownedAgent,
    );
  }
}

/** Returns a key that is equal for links to the same kind of view. Each tray item has its own kind of card. */
function getViewKey(href) {
  const { pathname, searchParams } = new URL(href, 'http://localhost');
  const [, , pageName, ...segments] = pathname.split('/');
  const shape = segments.map((segment) =>
    pageName === 'tray' || ['new', 'edit', 'commands'].includes(segment) ? segment : '*',
  );
  const view = searchParams.get('tab') || searchParams.get('show');
  return [pageName, ...shape].join('/') + (view ? `?${view}` : '');
}

/** Runs in the page. It navigates as a link does, which costs far less than a page load. */
async function navigateInPage(href) {
  history.pushState(null, '', href);
  dispatchEvent(new PopStateEvent('popstate'));
  await new Promise(requestAnimationFrame);
}

/** Runs in the page. */
const inspectPage = () => ({
  heading: document.querySelector('h1').textContent,
  errors: [...document.querySelectorAll('main [role=alert]')].map((element) => element.textContent),
  injectedElementCount: document.querySelectorAll('main :is(b, img)').length,
  untabbableControls: [...document.querySelectorAll('a, button, input, select, textarea, summary')]
    .filter((control) => control.tabIndex < 0 || control.matches('a:not([href])'))
    .map((control) => control.outerHTML),
  hasMarkupText: document.querySelector('main').textContent.includes('<b>bold</b>'),
  overflowWidth: Math.max(0, document.documentElement.scrollWidth - innerWidth),
  links: [...document.querySelectorAll('main a[href^="/hub/"]')].map((link) => link.getAttribute('href')),
});

/**
 * Visits every route, and one view of each kind that they link to. Fails on a refused request, an error message, an
 * element made from users' text, a control that Tab skips or a page wider than the viewport. Returns the visits.
 */
export async function crawlHub({ page, waitUntilLoaded }, onVisit = async (_href) => {}) {
  const refusedUrls = [];
  const recordRefusal = (response) => response.status() >= 400 && refusedUrls.push(response.url());
  page.on('response', recordRefusal);
  const labelsByHref = new Map(PAGE_ROUTES.map(({ path, label }) => [`/hub/${path}`, label]));
  const hrefsByKey = new Map([...labelsByHref.keys()].map((href) => [getViewKey(href), href]));
  const visits = [];
  for (const [viewKey, href] of hrefsByKey) {
    await page.evaluate(navigateInPage, href);
    await waitUntilLoaded();
    const { links, hasMarkupText, ...state } = await page.evaluate(inspectPage);
    expect({ ...state, refusedUrls }, href).toEqual({
      heading: labelsByHref.get(href) ?? state.heading,
      errors: [],
      injectedElementCount: 0,
      untabbableControls: [],
      overflowWidth: 0,
      refusedUrls: [],
    });
    for (const link of links) if (!hrefsByKey.has(getViewKey(link))) hrefsByKey.set(getViewKey(link), link);
    visits.push({ viewKey, hasMarkupText });
    await onVisit(href);
  }
  page.off('response', recordRefusal);
  expect(visits.map(({ viewKey }) => viewKey)).toEqual(expect.arrayContaining(DETAIL_VIEWS));
  return visits;
}

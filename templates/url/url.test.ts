import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { SITE_HOST, createSiteFixture } from '../../test/support/web-fixtures.ts';

const url = `https://${SITE_HOST}/page`;
const buildErrorResponse = (status) => ({ status, body: 'an error page' });

/** Creates a watch on `responses[0]`, runs one check per remaining response, and returns the unread items. */
async function runWatch(responses, params = {}) {
  const heed = await createSiteFixture();
  heed.serve(responses[0]);
  const initialWatch = await heed.createBundledWatch('url', { url, repeat: 'yes', ...params });
  for (const response of responses.slice(1)) {
    heed.serve(response);
    await heed.runCheck(initialWatch);
  }
  return {
    ...heed,
    initialWatch,
    finalWatch: await heed.waitForCheck(initialWatch.flow_id),
    items: await heed.listUnreadItems(),
  };
}

describe('changed', () => {
  it('returns an excerpt on the first check, then reports a diff of the visible text', async () => {
    const buildPage = (price) =>
      `<title>t</title><h1>Shop</h1><table><tr><td>Price<td>${price} &euro;</table><p hidden>${price}</p>`;
    const { initialWatch, items } = await runWatch([buildPage(1), buildPage(2)]);
    expect(initialWatch.result).toBe('"Shop Price 1 €"');
    expect(items).toMatchObject([{ body: '- Price 1 €\n+ Price 2 €', links: [{ url }] }]);
  });

  const utf8Body = Buffer.from('<p>日本語</p>');
  const shiftJisBody = Buffer.concat([Buffer.from('<meta charset=shift_jis><p>'), Buffer.from('93fa967b8cea', 'hex')]);

  it.each([
    ['a transient error', ['A', buildErrorResponse(503), 'A']],
    [
      'another charset',
      [
        { body: utf8Body },
        { body: utf8Body, headers: { 'content-type': 'text/html; charset=utf-8' } },
        { body: shiftJisBody },
        { body: Buffer.from('\ufeff日本語', 'utf16le') },
      ],
    ],
    [
      'new markup, spacing and ETag',
      ['<p>a b</p><script nonce=1>1</script>', '<div class=x>a\n  b </div><script nonce=2>2</script><!-- c -->'],
    ],
    ['swapped JSON keys', [{ body: { a: 1, b: [{ c: 1, d: 2 }] } }, { body: { b: [{ d: 2, c: 1 }], a: 1 } }]],
    ['reordered lines, with compare=new_lines', ['<li>a<li>b', '<li>b<li>a'], { compare: 'new_lines' }],
    ['a transient change, with confirm=yes', ['A', 'B', 'A'], { confirm: 'yes' }],
    ['a challenge page', ['<main>A</main>', '<p>Are you a robot?</p>', '<main>A</main>'], { select: 'main' }],
    [
      'a change outside a JSON pointer',
      [{ body: { 'a/b': [1], at: 1 } }, { body: { 'a/b': [1], at: 2 } }],
      { select: '/a~1b/0' },
    ],
  ])('reports no change for %s', async (_description, responses, params) => {
    const { items, finalWatch } = await runWatch(responses, params);
    expect(items).toEqual([]);
    expect(finalWatch.last_run.state).toBe('succeeded');
  });

  it.each([
    ['a new line among reordered lines', ['<li>a<li>b', '<li>c<li>b<li>a'], { compare: 'new_lines' }, '+ c'],
    ['a confirmed change', ['A', 'B', 'B'], { confirm: 'yes' }, '- A\n+ B'],
    [
      'the last digit of a long id',
      [{ body: '{"id":9007199254740992}' }, { body: '{"id":9007199254740993}' }],
      { select: '/id' },
      '- 9007199254740992\n+ 9007199254740993',
    ],
    [
      'the last digit of a long id in a document, without quoting the id',
      [{ body: '{"id":9007199254740992}' }, { body: '{"id":9007199254740993}' }],
      {},
      '- "id": 9007199254740992\n+ "id": 9007199254740993',
    ],
    [
      'the end of a very long page',
      ['a', 'b'].map((end) => '<p>line</p>'.repeat(100_000) + end),
      {},
      'It is too long to show what changed further down.',
    ],
  ])('reports %s', async (_description, responses, params, body) => {
    expect((await runWatch(responses, params)).items).toMatchObject([{ body }]);
  });

  it('backs off from a failing site, and sends one failing notice and one recovered notice', async () => {
    const { serve, advanceClock, site, listUnreadItems } = await runWatch(['A']);
    serve(buildErrorResponse(502));
    for (let minute = 0; minute < 20; minute++) await advanceClock(60_000);
    expect(site.requests.length).toBeLessThan(10);
    serve('A');
    await advanceClock(300_000);
    expect((await listUnreadItems()).map((item) => item.kind)).toEqual(['failing', 'recovered']);
  });

  it('returns the cached body for a 304 response after the script threw', async () => {
    const { runScript, serve, runCheck, site } = await createSiteFixture();
    serve('B');
    const watch = await runScript(
      `const { body } = await net.fetch('${url}'); if (!(await kv.get('tried'))) { await kv.set('tried', 1); throw new Error(); } return body;`,
      { net: { fetch: [{ host: SITE_HOST }] } },
    );
    expect(watch.state).toBe('failed');
    expect((await runCheck(watch)).result).toBe('B');
    expect(site.requests[1].status).toBe(304);
  });

  it('treats a 404 as the baseline, and reports once that the page appeared', async () => {
    const { initialWatch, items } = await runWatch([buildErrorResponse(404), buildErrorResponse(404), 'here', 'here']);
    expect(initialWatch.result).toBe('the page does not exist');
    expect(items).toMatchObject([{ data: { change: 'appeared' } }]);
  });

  it('reports on the first check that the selector matched nothing', async () => {
    expect((await runWatch(['<p>robot?</p>'], { select: 'main' })).initialWatch.last_run.error).toContain(
      'the selector matched nothing',
    );
  });
});

it.each([
  [
    { until: 'up' },
    [buildErrorResponse(502), buildErrorResponse(502), buildErrorResponse(502), buildErrorResponse(404), 'ok'],
    'met',
  ],
  [
    { until: 'contains', text: 'all  done' },
    [buildErrorResponse(404), '<script>all done</script>', '<b>all</b>\n<p>done'],
    'met',
  ],
  [{ until: 'lacks', text: 'busy' }, ['busy', buildErrorResponse(404), buildErrorResponse(500), 'free'], 'met'],
  [{ until: 'contains' }, ['x'], 'failed'],
  [{ select: 'p[' }, ['x'], 'failed'],
])('%j ends only on the last response', async (params, responses, outcome) => {
  expect((await runWatch(responses, params)).items).toMatchObject([{ outcome }]);
});

describe('text in JSON', () => {
  const buildJsonResponse = (body) => ({ body, headers: { 'content-type': 'application/json' } });
  const running = buildJsonResponse('{"job":{"state":"running","id":1.0,"log":"a\\/b"}}');
  const done = buildJsonResponse('{"job":{"state":"done"}}');

  it.each([
    ['"state":"running"', ''],
    ['"state": "running"', ''],
    ['"running","id":1.0', ''],
    ['a\\/b', ''],
    ['"state":"running"', '/job'],
  ])('finds %s with the selector "%s"', async (text, select) => {
    const { items, serve, runCheck, initialWatch, listUnreadItems, createBundledWatch } = await runWatch([running], {
      until: 'lacks',
      text,
      select,
    });
    expect(items).toEqual([]);
    expect((await createBundledWatch('url', { url, until: 'contains', text, select })).last_item.outcome).toBe('met');
    serve(done);
    await runCheck(initialWatch);
    expect((await listUnreadItems()).at(-1).title).toContain('does not contain');
  });
});

describe('a response as servers send it', () => {
  const buildResponse = (contentType, body, headers = {}) => ({
    body,
    headers: { 'content-type': contentType, ...headers },
  });
  const buildJson = (body) => buildResponse('application/json', body);
  const latin1Body = Buffer.from('<p>Störung', 'latin1');
  const shiftJisBody = Buffer.from('93fa967b8cea', 'hex');
  const lateDeclaration = Buffer.from(`<!--${'x'.repeat(2000)}--><meta charset=shift_jis>`);
  const gzipBody = gzipSync('busy');

  /** Creates one watch per case on one daemon. Returns each outcome, error or 'waiting' by the case's description. */
  async function collectResults(cases, until) {
    const { serve, createBundledWatch } = await createSiteFixture();
    const results = {};
    for (const [description, response, text, select = ''] of cases) {
      serve(response);
      const { last_item, last_run } = await createBundledWatch('url', {
        url: `${url}/${encodeURIComponent(description)}`,
        until,
        text,
        select,
      });
      results[description] = last_item?.outcome ?? last_run.error ?? 'waiting';
    }
    return results;
  }
  const mapCases = (cases, getValue) => Object.fromEntries(cases.map((testCase) => [testCase[0], getValue(testCase)]));

  it('contains its text', async () => {
    const cases = [
      ['undeclared Latin-1', { body: latin1Body }, 'Störung'],
      ['Latin-1 declared as UTF-8', buildResponse('text/html; charset=utf-8', latin1Body), 'Störung'],
      ['UTF-8 declared as Latin-1', buildResponse('application/json;charset=ISO-8859-1', '["Störung"]'), 'Störung'],
      ['UTF-8 with an invalid byte', { body: Buffer.concat([Buffer.of(0xb6), Buffer.from('Störung')]) }, 'Störung'],
      ['a late meta charset', { body: Buffer.concat([lateDeclaration, shiftJisBody]) }, '日本語'],
      ['a repeated Content-Type', buildResponse(Array(2).fill('text/html; charset=sjis'), shiftJisBody), '日本語'],
      ['a long id', buildJson('{"a":{"id":9007199254740993}}'), '"id": 9007199254740993', '/a'],
      ['a long fraction', buildJson('[1700000000.123456789]'), '1700000000.123456789', '/0'],
      ['a trailing zero', buildJson('[1.10]'), '1.10', '/0'],
      ['JSON as HTML', { body: '{"a":"1 <b","state":"busy"}' }, 'busy'],
      ['escaped JSON as plain text', buildResponse('text/plain', '["St\\u00f6rung"]'), 'Störung'],
      ['JSON as plain text, as sent', buildResponse('text/plain', '{"b":1, "a":2}'), '1, "a"'],
      ['a title in a feed', buildResponse('text/xml', '<item><title><![CDATA[v2]]></title></item>'), 'v2', 'item'],
      ['an entity in XML', buildResponse('text/xml', '<team>R&amp;D</team>'), 'R&D'],
      ['markup in XML', buildResponse('text/xml', '<state>ok</state>'), '<state>ok'],
      ['a head without its end tag', { body: '<head><title>t</title><p>busy' }, 'busy'],
      ['a selected title', { body: '<head><title>busy</title></head><p>x' }, 'busy', 'title'],
      ['a soft hyphen', { body: 'main&shy;tenance' }, 'maintenance'],
      [
        'an unescaped Location',
        (request) =>
          request.url.pathname === '/%C3%BC'
            ? { body: 'target' }
            : { status: 302, headers: { location: Buffer.from('/ü').toString('latin1') } },
        'target',
      ],
    ];
    expect(await collectResults(cases, 'contains')).toEqual(mapCases(cases, () => 'met'));
  });

  it('does not contain text that is hidden or was not sent', async () => {
    const cases = [
      ['a hidden element', { body: 'Job <p hidden>Done' }, 'Done', 'p'],
      ['a hidden ancestor', { body: '<div style="display:none"><p>Done</div><p>Running' }, 'Done', 'p'],
      ['adjacent XML elements', buildResponse('text/xml', '<a><b>4</b><c>2</c></a>'), '42', 'a'],
      ['the nearest double', buildJson('[9007199254740993]'), '9007199254740992'],
      ['a number beyond a double', buildJson('[1e999]'), 'null', '/0'],
      ['the length of an array', buildJson('[0,0]'), '2', '/length'],
    ];
    expect(await collectResults(cases, 'contains')).toEqual(mapCases(cases, () => 'waiting'));
  });

  it('does not meet lacks if it is unreadable', async () => {
    const cases = [
      ['an archive', buildResponse('application/gzip', gzipBody), 'binary data'],
      ['a PDF', buildResponse('application/pdf', '%PDF-1.7'), 'binary data'],
      ['an unknown encoding', buildResponse('text/html', gzipBody, { 'content-encoding': 'compress' }), 'binary data'],
      ['undeclared UTF-16', buildResponse('text/plain', Buffer.from('busy', 'utf16le')), 'binary data'],
      ['invalid gzip', buildResponse('text/html', 'plain', { 'content-encoding': 'gzip' }), 'cannot be decompressed'],
      ['invalid Brotli', buildResponse('text/html', 'plain', { 'content-encoding': 'br' }), 'cannot be decompressed'],
      ['truncated JSON', buildJson('{"state":"bu'), 'JSON is truncated'],
      ['a redirect page', { body: '<meta http-equiv=Refresh content="0; url=/new">Moved' }, 'meta refresh'],
      ['a pending result', { status: 202, body: 'Generating' }, 'HTTP status 202'],
      ['a part of the page', { status: 206, body: 'bu' }, 'HTTP status 206'],
    ];
    const results = await collectResults(
      cases.map(([description, response]) => [description, response, 'busy']),
      'lacks',
    );
    expect(results).toEqual(mapCases(cases, ([, , reason]) => expect.stringContaining(reason)));
  });

  it('fails the watch if it is JSON and select is not a pointer', async () => {
    const { items } = await runWatch([{ body: { state: 'ok' } }], { until: 'contains', text: 'ok', select: 'state' });
    expect(items).toMatchObject([{ outcome: 'failed', title: expect.stringContaining('must be a JSON pointer') }]);
  });

  it('is up if it exceeds the size limit', async () => {
    const serveFile = ({ headers }) => (headers.range ? { status: 206, body: 'x' } : { body: Buffer.alloc(6_000_000) });
    expect((await runWatch([serveFile], { until: 'up' })).items).toMatchObject([{ outcome: 'met' }]);
  });
});

describe('a page with no visible text', () => {
  const shell =
    '<title>App</title><div id="root"></div><noscript>Enable JavaScript</noscript><script src=a.js></script>';

  it.each([
    [{ until: 'lacks', text: 'busy' }, [shell]],
    [{ until: 'lacks', text: 'busy' }, ['busy', { body: '' }]],
    [{ until: 'lacks', text: 'busy', select: '#root' }, [shell]],
    [{ until: 'contains', text: 'ready' }, [shell]],
    [{ until: 'changed' }, ['A', shell]],
    [{ until: 'changed' }, ['A', { body: '' }]],
  ])('is unreadable for %j with %j', async (params, responses) => {
    const { items, finalWatch } = await runWatch(responses, params);
    expect(items).toEqual([]);
    expect(finalWatch.last_run.error).toContain('is unreadable: it has no visible text');
  });

  it('does not replace the baseline', async () => {
    expect((await runWatch(['A', shell, 'A'])).items).toEqual([]);
  });

  it.each([
    [{ until: 'up' }, [shell]],
    [{ until: 'lacks', text: 'busy', select: 'p' }, ['<h1>Status</h1><p>busy</p>', '<h1>Status</h1><p></p>']],
    [{ until: 'lacks', text: 'busy', select: '/error' }, [{ body: { error: '' } }]],
  ])('does not prevent %j from being met', async (params, responses) => {
    expect((await runWatch(responses, params)).items).toMatchObject([{ outcome: 'met' }]);
  });
});

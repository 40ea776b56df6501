import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { format } from 'prettier';
import { parse as parseToml, stringify as stringifyToml } from 'smol-toml';
import { describe, expect, it } from 'vitest';
import { writeReleasedFiles } from '../../test/support/released-connection.ts';
import { createDirectory, writeTestFile, createTempDirectory } from '../../test/support/files.ts';
import { assertProperty } from '../../test/support/fuzz.ts';
import { Home } from '../client/home.ts';
import { toCanonicalJson } from '../core/json.ts';
import { applyEdit, planConnection } from './connect.ts';
import { listJsonComments, getJsonValue } from './config-files/edit-json.ts';
import { mergeConfigEntries, removeConfigEntries } from './config-files/merge-json.ts';

function createProjectFixture(harness, file) {
  const baseDirectory = createTempDirectory();
  const [home, root] = [new Home(createDirectory(baseDirectory, 'home')), createDirectory(baseDirectory, 'project')];
  const path = join(root, file);
  const read = () => (existsSync(path) ? readFileSync(path, 'utf8') : '');
  const applyConnection = (options) => {
    for (const edit of planConnection(home, root, harness, options)) applyEdit(home, edit, options === 'remove');
    return read();
  };
  return {
    read,
    restoreRelease: () => writeReleasedFiles(home.directory, root),
    connect: (options = {}) => applyConnection(options),
    disconnect: () => applyConnection('remove'),
    edit: (from, to) => writeTestFile(path, read().replace(from, to)),
  };
}

it("preserves an array's comments and formatting when it removes Heed's elements", () => {
  const { connect, disconnect, edit } = createProjectFixture('claude-code', '.claude/settings.local.json');
  connect();
  edit('"allow": [', '"allow": [\n      // Reading is safe.\n      "Read", // even secrets');
  expect(disconnect()).toBe(
    '{\n  "permissions": {\n    "allow": [\n      // Reading is safe.\n      "Read" // even secrets\n    ]\n  }\n}\n',
  );
});

it('adds its entry to a large minified file without reformatting it', () => {
  const { connect, edit } = createProjectFixture('claude-code', '.mcp.json');
  const list = JSON.stringify(Array(5000).fill('item'));
  edit(/[^]*/, `{"list":${list}}`);
  const text = connect();
  expect(text).toContain(list);
  expect(JSON.parse(text).mcpServers.heed.args).toContain('mcp');
});

it.each([
  ['claude-code', '.mcp.json', '{"mcpServers": {"heed": {"type": "http", "url": "http://localhost/mcp"}}}'],
  ['codex', '.codex/config.toml', '[mcp_servers.heed]\nurl = "http://localhost/mcp"\n'],
])("refuses to merge into a user's HTTP server named heed: %s", (harness, file, original) => {
  const { connect, edit, read } = createProjectFixture(harness, file);
  edit(/[^]*/, original);
  expect(connect).toThrow(/heed .*remove or rename that entry/);
  expect(read()).toBe(original);
});

it.each(['{"description": "a hook of mine"}', '{"mcpServers": {"heed": {"command": "heed", "args": ["mcp"]}}}'])(
  "restores a user's file that resembles Heed's entries: %s",
  (original) => {
    const { connect, disconnect, edit } = createProjectFixture('claude-code', '.mcp.json');
    edit(/[^]*/, original);
    expect(connect()).toContain('/bin/heed');
    expect(disconnect()).toBe(original);

    connect();
    edit('{', '{"numStartups": 1,');
    expect(JSON.parse(disconnect())).toEqual({ numStartups: 1, ...JSON.parse(original) });
  },
);

it.each([
  [
    'claude-code',
    '.mcp.json',
    '"command"',
    '"env": { /* for the proxy */ "A": "b" }, $&',
    '/* for the proxy */ "A": "b"',
  ],
  [
    'codex',
    '.codex/config.toml',
    '# heed:end',
    '[mcp_servers.heed.env]\nargs = "b"\n$&',
    'env]\nargs = "b"\n# heed:end',
  ],
])('restores user additions to the %s server entry on reconnect', (harness, file, from, to, added) => {
  const { connect, disconnect, edit } = createProjectFixture(harness, file);
  const defaultText = connect();
  edit(from, to);
  expect(connect({ channel: true })).toContain(added);
  for (let round = 0; round < 2; round++) {
    expect(disconnect()).not.toContain('heed');
    expect(connect()).toContain(added);
  }
  edit(/[^]*/, () => defaultText);
  disconnect();
  expect(connect()).not.toContain(added);
});

it("preserves the user's comments and values in any formatting", async () => {
  const hook = { command: '/x/bin/heed hook codex stop' };
  const entries = [
    { path: ['allow'], element: 'heed' },
    { path: ['hooks', 'Stop'], element: { hooks: [hook] } },
    { path: ['servers', 'heed'], server: { command: 'heed' } },
  ];
  const arrayFrom = (...elements) => fc.array(fc.constantFrom(...elements), { maxLength: 3 });
  const whitespaceOrComments = fc.array(fc.constantFrom('', ' ', '\n', '\r\n\t', '/* a, ] */', '// b, }\n'), {
    minLength: 1,
  });
  const assertUserContentPreserved = ([allow, Stop, spacing, trailing]) => {
    let index = 0;
    const compact = JSON.stringify({ allow: [...allow, 'last'].toReversed(), hooks: { Stop }, servers: { mine: 1 } });
    const text = compact
      .replace(/(?<![[{])(?=[\]}])/g, trailing ? ',' : '')
      .replace(
        /[[\]{},:]/g,
        (punctuation) => spacing[index++ % spacing.length] + punctuation + spacing[index++ % spacing.length],
      );
    const userHooks = Stop.filter((group) => !group.hooks);
    for (const removed of [text, mergeConfigEntries(text, entries)].map((source) =>
      removeConfigEntries(source, entries),
    )) {
      expect(listJsonComments(removed).toSorted()).toEqual(listJsonComments(text).toSorted());
      expect(getJsonValue(removed, ['allow'])).toEqual(['last', ...allow.filter((rule) => rule !== 'heed')]);
      expect(getJsonValue(removed, ['hooks', 'Stop']) ?? []).toEqual(userHooks);
      expect(getJsonValue(removed, ['servers'])).toEqual({ mine: 1 });
    }
  };
  const groups = arrayFrom({ hooks: [hook] }, { command: 'mine' });
  await assertProperty(
    fc.tuple(arrayFrom('heed', 'Read'), groups, whitespaceOrComments, fc.boolean()),
    assertUserContentPreserved,
    30,
  );
});

it.each([
  ['a multi-line string that quotes the table header', 'notes = """\n[mcp_servers.heed]\n"""\n'],
  ['a key named heed in another table', '[profiles]\nheed = { model = "x" }\n'],
])('connects Codex when config.toml has %s', (_description, text) => {
  const { connect, disconnect, edit } = createProjectFixture('codex', '.codex/config.toml');
  edit(/^/, () => text);
  expect(connect()).toContain('# heed:begin\n[mcp_servers.heed]');
  expect(disconnect()).toBe(text);
});

it.each([
  ['[mcp_servers.\'heed\']\ncommand = "x"\n', 'that Heed did not write'],
  ['model = \n', 'it is not valid TOML (line 1'],
])('rejects the config.toml %j', (text, expectedMessage) => {
  const { connect, edit } = createProjectFixture('codex', '.codex/config.toml');
  edit(/^/, () => text);
  expect(connect).toThrow(expectedMessage);
});

it('replaces a multi-line value of its own in config.toml', () => {
  const { connect, edit } = createProjectFixture('codex', '.codex/config.toml');
  const defaultText = connect();
  edit('["mcp"]', '[\n  "old",\n]');
  expect(connect()).toBe(defaultText);
});

it("retains the index of each hook when a user's hook follows Heed's", () => {
  const { connect, edit, read } = createProjectFixture('codex', '.codex/hooks.json');
  const { hooks } = JSON.parse(connect());
  hooks.Stop.push({ hooks: [{ command: 'next group' }] });
  hooks.SessionStart[0].hooks.push({ command: 'same group' });
  edit(/[^]*/, () => JSON.stringify({ hooks }));
  const editedText = read();
  expect(connect()).toBe(editedText);
  expect(JSON.parse(connect({ headless: true })).hooks.Stop.map((group) => group.hooks[0].command)).toEqual([
    expect.stringContaining('hook codex hold'),
    'next group',
  ]);
});

it('replaces the stop and wake hooks with one hold hook for --headless, and back', () => {
  const { connect } = createProjectFixture('claude-code', '.claude/settings.local.json');
  const defaultText = connect();
  expect(JSON.parse(connect({ headless: true })).hooks.Stop).toHaveLength(1);
  expect(connect()).toBe(defaultText);
});

describe.for([
  ['on one line in the block', '# heed:end', 'env_vars = ["MINE", "HEED_URL"]\n$&'],
  ['on several lines', '# heed:end', 'env_vars = [\n  "MINE", # for the proxy\n  "HEED_URL",\n]\n$&'],
  ['below the end marker', '# heed:end\n', '$&env_vars = ["MINE"]\n\n[tui]\nanimations = false\n'],
])("a user's env_vars %s of 0.1.0's config.toml", ([, from, to]) => {
  const expectedNames = ['CODEX_HOME', 'HEED_TOKEN', 'HEED_URL', 'MINE', 'NODE_EXTRA_CA_CERTS'];
  const listNames = (text) => parseToml(text).mcp_servers.heed.env_vars.toSorted();
  function createCustomizedFixture() {
    const fixture = createProjectFixture('codex', '.codex/config.toml');
    fixture.restoreRelease();
    fixture.edit(from, to);
    return fixture;
  }

  it("is merged with Heed's, once", () => {
    const { connect } = createCustomizedFixture();
    const updatedText = connect();
    expect(listNames(updatedText)).toEqual(expectedNames);
    expect(updatedText.includes('# for the proxy')).toBe(to.includes('# for the proxy'));
    expect(connect()).toBe(updatedText);
  });

  it('is removed with the entry, and restored on reconnect', () => {
    const { connect, disconnect } = createCustomizedFixture();
    expect(disconnect()).not.toMatch(/heed|env_vars/);
    expect(listNames(connect())).toEqual(expectedNames);
  });
});

it("updates the block of 0.1.0 in place, so that a key below it stays in Heed's table", () => {
  const { connect, edit, restoreRelease } = createProjectFixture('codex', '.codex/config.toml');
  restoreRelease();
  edit(/$/, 'startup_timeout_sec = 30\n[tui]\nanimations = false\n');
  expect(parseToml(connect()).mcp_servers.heed.startup_timeout_sec).toBe(30);
});

it('preserves CRLF line endings when it updates the block', () => {
  const { connect, edit, restoreRelease } = createProjectFixture('codex', '.codex/config.toml');
  restoreRelease();
  edit(/\n/g, '\r\n');
  const updatedText = connect();
  expect(updatedText).toContain('env_vars');
  expect(updatedText).not.toMatch(/(?<!\r)\n/);
});

it("merges a user's env in 0.1.0's Cursor entry, and restores it on reconnect", () => {
  const fixture = createProjectFixture('cursor', '.cursor/mcp.json');
  const getEnv = (text) => getJsonValue(text, ['mcpServers', 'heed', 'env']);
  const expectedEnv = { MINE: 'x', HEED_WORKSPACE: '${workspaceFolder}' };
  fixture.restoreRelease();
  fixture.edit('"args"', '"env": { "MINE": "x" }, $&');
  expect(getEnv(fixture.connect())).toEqual(expectedEnv);
  expect(fixture.disconnect()).not.toContain('MINE');
  expect(getEnv(fixture.connect())).toEqual(expectedEnv);
});

describe('after another program has rewritten the files', () => {
  const sortKeys = (text) => JSON.stringify(JSON.parse(toCanonicalJson(JSON.parse(text))), null, '\t');

  it.each([
    ['claude-code', '.mcp.json'],
    ['claude-code', '.claude/settings.local.json'],
    ['codex', '.codex/hooks.json'],
    ['cursor', '.cursor/hooks.json'],
  ])("leaves %s's %s unchanged on connect, and removes it on disconnect", (harness, file) => {
    const { connect, disconnect, edit, read } = createProjectFixture(harness, file);
    connect();
    edit(/[^]*/, sortKeys);
    const savedText = read();
    expect(connect()).toBe(savedText);
    expect(disconnect()).toBe('');
  });

  it('retains a permission that the user had before connecting', () => {
    const { connect, disconnect, edit } = createProjectFixture('claude-code', '.claude/settings.local.json');
    const settings = { permissions: { allow: ['Bash(heed watch:*)'] } };
    edit(/^/, JSON.stringify(settings));
    connect();
    edit(/[^]*/, sortKeys);
    connect({ headless: true });
    expect(JSON.parse(disconnect())).toEqual(settings);
  });

  it.for(['this version', '0.1.0'])('recognizes the formatted skill of %s', async (version) => {
    const { connect, disconnect, edit, read, restoreRelease } = createProjectFixture(
      'claude-code',
      '.claude/skills/heed/SKILL.md',
    );
    const currentText = connect();
    if (version === '0.1.0') restoreRelease();
    const formattedText = await format(read(), { parser: 'markdown', proseWrap: 'always', singleQuote: true });
    edit(/[^]*/, () => formattedText.replace('Never', 'Always'));
    expect(disconnect()).toContain('Always');
    edit(/[^]*/, () => formattedText);
    expect(connect()).toBe(version === '0.1.0' ? currentText : formattedText);
    expect(disconnect()).toBe('');
  });

  const formatInline = (value) => JSON.stringify(value).replaceAll('":', '" = ');
  const userConfig = { model: 'x', mcp_servers: { mine: { command: 'y' } }, tui: { animations: false } };

  describe.for([
    ['has no comments', (text) => stringifyToml(parseToml(text))],
    ['has sorted keys', (text) => stringifyToml(JSON.parse(toCanonicalJson(parseToml(text))))],
    ['has only one marker', (text) => text.replace('# heed:end\n', '')],
    [
      'has CRLF and other quoting',
      (text) =>
        text
          .replace(/^#.*\n/gm, '')
          .replace('.heed]', '."heed" ]')
          .replace(/^args/m, '  "args"')
          .replaceAll('"', "'")
          .replaceAll('\n', '\r\n'),
    ],
    ['has a table between the markers', (text) => text.replace(/(\[tui\]\n.*\n)([^]*)(?=# heed:end)/, '$2$1')],
    [
      'has inline tables',
      (text) => `model = "x"\ntui.animations = false\nmcp_servers = ${formatInline(parseToml(text).mcp_servers)}`,
    ],
    [
      'has dotted keys',
      (text) =>
        `model = "x"\n[mcp_servers]\nmine.command = "y"\n${Object.entries(parseToml(text).mcp_servers.heed)
          .map(([key, value]) => `heed.${key} = ${formatInline(value)}\n`)
          .join('')}[tui]\nanimations = false\n`,
    ],
  ])('a config.toml that %s', ([, rewrite]) => {
    function createRewrittenFixture() {
      const fixture = createProjectFixture('codex', '.codex/config.toml');
      fixture.edit(/^/, stringifyToml(userConfig));
      fixture.connect();
      fixture.edit('# heed:end', '[mcp_servers.heed.env]\nMINE = "z"\n$&');
      const expectedConfig = parseToml(fixture.read());
      fixture.edit(/[^]*/, rewrite);
      return { ...fixture, expectedConfig };
    }

    it('is changed by connect only if a value is out of date', () => {
      const { connect, edit, read, expectedConfig } = createRewrittenFixture();
      const savedText = read();
      expect(connect()).toBe(savedText);
      edit(/(?<=["'])mcp(?=["'])/, 'old');
      expect(parseToml(connect())).toEqual(expectedConfig);
    });

    it("loses only Heed's entry on disconnect, and regains the user's additions on reconnect", () => {
      const { connect, disconnect, expectedConfig } = createRewrittenFixture();
      const remainingText = disconnect();
      expect(remainingText).not.toContain('heed');
      expect(parseToml(remainingText)).toEqual(userConfig);
      expect(parseToml(connect())).toEqual(expectedConfig);
    });
  });

  it('removes a config.toml that Heed created', () => {
    const { connect, disconnect, edit } = createProjectFixture('codex', '.codex/config.toml');
    connect();
    edit(/[^]*/, (text) => `[mcp_servers]\n${stringifyToml(parseToml(text))}`);
    expect(disconnect()).toBe('');
  });
});

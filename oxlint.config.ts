import { defineConfig, type OxlintOverride } from 'oxlint';

/** The directories of src/. Each may import only from those after it. */
const LAYERS = [
  'cli',
  'daemon',
  'http',
  'mcp',
  'harnesses',
  'client',
  'procedures',
  'watches',
  'engine',
  'host',
  'tray',
  'bus',
  'inbox',
  'forges',
  'access',
  'store',
  'contract',
  'git',
  'fs',
  'core',
];

interface Restriction {
  /** A regular expression for the start of a path relative to src/. */
  prefix: string;
  message: string;
}

const PROCEDURE_FORMAT_ONLY: Restriction = {
  prefix: 'procedures/(catalog|runs|mirror|capture|erasure)',
  message: 'Outside the daemon, import only procedures/format/ and procedures/change/, which need no store.',
};

const EXTRA_RESTRICTIONS: Record<string, Restriction[]> = {
  cli: [PROCEDURE_FORMAT_ONLY],
  client: [PROCEDURE_FORMAT_ONLY],
  procedures: [{ prefix: '(watches/[a-z-]+/|watches/dependencies|engine/)', message: 'Use watches/index.ts.' }],
};

function restrictImports(files: string, restrictions: Restriction[]): OxlintOverride {
  const patterns = restrictions.map(({ prefix, message }) => ({ regex: `^(\\.\\./)+(src/)?${prefix}`, message }));
  return { files: [files], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

const IMPORT_ORDER_OVERRIDES: OxlintOverride[] = [
  ...LAYERS.map((layer, index) =>
    restrictImports(`src/${layer}/**`, [
      ...LAYERS.slice(0, index).map((upperLayer) => ({
        prefix: `${upperLayer}/`,
        message: `${layer}/ is below ${upperLayer}/. See docs/architecture.md.`,
      })),
      ...(EXTRA_RESTRICTIONS[layer] ?? []),
    ]),
  ),
  restrictImports('hub/**', [PROCEDURE_FORMAT_ONLY]),
  restrictImports('src/procedures/format/**', [
    ...LAYERS.slice(0, LAYERS.indexOf('contract')).map((layer) => ({
      prefix: `${layer}/`,
      message: 'procedures/format/ imports only from contract/ and the directories below it.',
    })),
    { ...PROCEDURE_FORMAT_ONLY, prefix: '(catalog|runs|mirror|capture|erasure)' },
  ]),
];

export default defineConfig({
  plugins: ['typescript', 'unicorn', 'oxc', 'import', 'promise', 'vitest'],
  categories: {
    correctness: 'error',
    suspicious: 'error',
  },
  ignorePatterns: ['dist', 'node_modules'],
  rules: {
    eqeqeq: 'error',
    'import/no-cycle': 'error',
    'typescript/no-explicit-any': 'error',
    'typescript/no-non-null-assertion': 'error',
    'typescript/switch-exhaustiveness-check': 'error',
    'typescript/no-unsafe-type-assertion': 'off',
    'typescript/consistent-return': 'off',
    'import/no-unassigned-import': 'off',
    'promise/always-return': 'off',
    'unicorn/consistent-function-scoping': 'off',
    'unicorn/require-post-message-target-origin': 'off',
    'unicorn/prefer-add-event-listener': 'off',
    'no-underscore-dangle': 'off',
    'no-shadow': 'off',
    'no-unused-vars': [
      'error',
      {
        argsIgnorePattern: '^_',
        ignoreUsingDeclarations: true,
        ignoreRestSiblings: true,
      },
    ],
  },
  overrides: [
    ...IMPORT_ORDER_OVERRIDES,
    {
      files: ['src/**/*.ts', 'hub/**', 'templates/**/*.ts'],
      rules: {
        'typescript/no-misused-promises': 'error',
        'typescript/no-unsafe-argument': 'error',
        'typescript/no-unsafe-assignment': 'error',
        'typescript/no-unsafe-call': 'error',
        'typescript/no-unsafe-member-access': 'error',
        'typescript/no-unsafe-return': 'error',
      },
    },
    {
      files: ['**/*.test.ts', 'test/**'],
      rules: {
        'typescript/no-unsafe-argument': 'off',
        'typescript/no-unsafe-assignment': 'off',
        'typescript/no-unsafe-call': 'off',
        'typescript/no-unsafe-member-access': 'off',
        'typescript/no-unsafe-return': 'off',
        'vitest/expect-expect': [
          'error',
          {
            assertFunctionNames: ['expect', 'expect*', 'fc.assert'],
          },
        ],
        'vitest/valid-expect': [
          'error',
          {
            maxArgs: 2,
          },
        ],
        'no-restricted-imports': 'off',
        'typescript/unbound-method': 'off',
        'typescript/require-array-sort-compare': 'off',
      },
    },
  ],
});

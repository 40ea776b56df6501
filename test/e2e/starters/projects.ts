// Two small projects with one bug: the sum of negative numbers is wrong.
import { formatManifest } from '../../support/changes.ts';

const formatNodeTest = (body, header = '') =>
  `import assert from 'node:assert';\nimport { test } from 'node:test';\nimport { sum } from '../sum.js';\n${header}\ntest('sum', () => { ${body} });\n`;

const formatPythonTest = (body, header = '') =>
  `import unittest\nfrom calc import total\n${header}\nclass SumTest(unittest.TestCase):\n    def test_sum(self):\n        ${body}\n`;

const NODE_SOURCE = 'export const sum = (a, b) => Math.abs(a + b);\n';
const PYTHON_SOURCE = 'def total(a, b):\n    return abs(a + b)\n';

export const NODE_MANIFEST = { type: 'module', scripts: { test: 'node --test' } };

export const NODE_PROJECT = {
  name: 'Node',
  testCommand: 'npm test',
  paths: { source: 'sum.js', oldTest: 'test/old.test.js', newTest: 'test/new.test.js' },
  formatTest: formatNodeTest,
  source: NODE_SOURCE,
  files: {
    '.gitignore': 'node_modules\n*.local\n',
    'package.json': formatManifest(NODE_MANIFEST),
    'sum.js': NODE_SOURCE,
    'test/old.test.js': formatNodeTest('assert.equal(sum(1, 2), 3);'),
  },
  failingTest: formatNodeTest('assert.equal(sum(-1, -2), -3);'),
  passingTest: formatNodeTest('assert.equal(sum(2, 2), 4);'),
  fixedSource: 'export const sum = (a, b) => a + b;\n',
  /** Passes the new test, and fails the old one. */
  regressedSource: 'export const sum = (a, b) => -Math.abs(a + b);\n',
  comment: '// Fixed.\n',
  skipTest: (text) => text.replace("test('sum'", "test.skip('sum'"),
  /** These two fix the bug only where the variable or the ignored file exists. */
  environmentSource: 'export const sum = (a, b) => (process.env.FIXED ? a + b : Math.abs(a + b));\n',
  localFileSource:
    "import { existsSync } from 'node:fs';\nexport const sum = (a, b) => (existsSync('fixed.local') ? a + b : Math.abs(a + b));\n",
};

export const PYTHON_PROJECT = {
  name: 'Python',
  testCommand: 'python3 -m unittest',
  paths: { source: 'calc.py', oldTest: 'tests/test_old.py', newTest: 'tests/test_new.py' },
  formatTest: formatPythonTest,
  source: PYTHON_SOURCE,
  files: {
    '.gitignore': '__pycache__\n*.local\n',
    'calc.py': PYTHON_SOURCE,
    'tests/__init__.py': '',
    'tests/test_old.py': formatPythonTest('self.assertEqual(total(1, 2), 3)'),
  },
  failingTest: formatPythonTest('self.assertEqual(total(-1, -2), -3)'),
  passingTest: formatPythonTest('self.assertEqual(total(2, 2), 4)'),
  fixedSource: 'def total(a, b):\n    return a + b\n',
  regressedSource: 'def total(a, b):\n    return -abs(a + b)\n',
  comment: '# Fixed.\n',
  skipTest: (text) => text.replace('    def test', "    @unittest.skip('flaky')\n    def test"),
  environmentSource: "import os\ndef total(a, b):\n    return a + b if 'FIXED' in os.environ else abs(a + b)\n",
  localFileSource: "import os\ndef total(a, b):\n    return a + b if os.path.exists('fixed.local') else abs(a + b)\n",
};

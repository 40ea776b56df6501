import { format } from 'prettier';
import { expect, it } from 'vitest';
import { Home } from '../../client/home.ts';
import { ADAPTERS } from '../adapters/index.ts';
import { createLaunchCommands } from '../launcher.ts';
import { removeGeneratedFile, updateGeneratedFile } from './generated-file.ts';

const launch = createLaunchCommands(new Home(undefined), 'opencode');
const source = ADAPTERS.opencode.buildGeneratedFiles(launch)[ADAPTERS.opencode.hookFile];
const generatedText = updateGeneratedFile(undefined, source);
const laterSource = `${source}export const version = 2;\n`;

it('has no path of the machine with the default home', () => {
  expect(generatedText).toContain("process.env.HOME + '/.heed/bin/heed'");
  expect(generatedText).not.toContain(new Home(undefined).directory);
});

it('treats a formatted file as unedited', async () => {
  const options = { parser: 'babel', semi: false, printWidth: 40, useTabs: true, endOfLine: 'crlf' };
  const formattedText = await format(generatedText, options);
  expect(updateGeneratedFile(formattedText, source)).toBe(formattedText);
  expect(updateGeneratedFile(formattedText, laterSource)).toContain('version = 2');
  expect(removeGeneratedFile(formattedText)).toBeUndefined();
});

it('neither overwrites nor removes an edited file', () => {
  const editedText = generatedText.replace('30_000', '5000');
  expect(updateGeneratedFile(editedText, laterSource)).toBe(editedText);
  expect(() => removeGeneratedFile(editedText)).toThrow('it has been edited');
});

it('neither overwrites nor removes a file that Heed did not write', () => {
  const text = 'export default {};\n';
  expect(() => updateGeneratedFile(text, source)).toThrow('not marked as written by Heed');
  expect(removeGeneratedFile(text)).toBe(text);
});

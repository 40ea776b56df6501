import { join } from 'node:path';
import { createReadRefusal } from '../../../contract/read-refusal.ts';
import { getErrorMessage, isFileNotFoundError } from '../../../core/errors.ts';
import { readTextFile } from '../../../core/files.ts';

/** Reads the two source files of the template in `directory`. */
export function readTemplateSource(directory: string): { manifest: string; script: string } {
  const readSourceFile = (name: string): string => {
    try {
      return readTextFile(join(directory, name));
    } catch (error) {
      const errorMessage = isFileNotFoundError(error)
        ? `${directory} must be a directory with manifest.json and script.js, and has no ${name}`
        : getErrorMessage(error);
      throw createReadRefusal(error, errorMessage);
    }
  };
  return { manifest: readSourceFile('manifest.json'), script: readSourceFile('script.js') };
}

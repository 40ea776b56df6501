import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { skipIfFileMissing } from '../../core/errors.ts';
import { parseChecksumMarker } from '../format/projection/checksum-marker.ts';

/**
 * Removes the mirrors of `flowIds` from `directory`, which must be in Heed's home. Matching by content also finds
 * edited mirrors, mirrors at a previous `vault_mirror_path`, and editor backup files.
 */
export function eraseMirrorFiles(directory: string, flowIds: string[]): void {
  const entries = skipIfFileMissing(() => readdirSync(directory, { recursive: true, withFileTypes: true })) ?? [];
  for (const entry of entries.filter((candidate) => candidate.isFile())) {
    const path = join(entry.parentPath, entry.name);
    const text = skipIfFileMissing(() => readFileSync(path, 'utf8')) ?? '';
    const flowId = parseChecksumMarker(text)?.procedureId ?? /^flow_id: (flow_\w+)/m.exec(text)?.[1];
    if (flowId && flowIds.includes(flowId)) rmSync(path, { force: true });
  }
}

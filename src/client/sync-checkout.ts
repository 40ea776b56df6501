import { join } from 'node:path';
import type { Call, Reply, Request } from '../contract/operations/index.ts';
import type { SharedFile } from '../contract/operations/procedures.ts';
import type { Bundle } from '../contract/procedure.ts';
import { isRefusal } from '../contract/refusal.ts';
import { sha256 } from '../core/digest.ts';
import { truncateText, escapeControlCharacters } from '../core/text.ts';
import { SHARED_DIRECTORY } from '../procedures/format/projection/targets.ts';
import {
  fingerprintDirectory,
  hashBundleText,
  parseBundleSource,
  readRetiredEntries,
  readBundleSources,
} from '../procedures/format/shared-directory.ts';

export interface CheckoutSyncResult extends Reply<'procedure.sync'> {
  /** The store's shared procedures. Empty unless `with_bundles` is true. */
  bundles: Bundle[];
  /** The digest of each shared procedure in the store, by id. */
  digests: Map<string, string>;
  /** Entries that are retired in the store and missing from the checkout's retired list. */
  newlyRetired: string[];
}

interface SyncOptions {
  with_bundles?: boolean;
  onProgress?: (count: number) => void;
  /** The daemon caches the result under this value. */
  fingerprint?: string | undefined;
}

type StoredProcedures = Pick<Reply<'procedure.shared'>, 'procedures' | 'retired'>;

async function listStoredProcedures(
  call: Call,
  request: Pick<Request<'procedure.shared'>, 'vault_id' | 'with_bundles'>,
  onProgress: SyncOptions['onProgress'],
): Promise<StoredProcedures> {
  const stored: StoredProcedures = { procedures: [], retired: [] };
  let cursor: string | null | undefined;
  while (cursor !== null) {
    const page: Reply<'procedure.shared'> = await call('procedure.shared', { ...request, cursor });
    stored.procedures.push(...page.procedures);
    stored.retired = stored.retired.concat(page.retired);
    onProgress?.(stored.procedures.length);
    cursor = page.next_cursor;
  }
  return stored;
}

/** Takes each bundle from the checkout if that has an export of every one, because a transfer takes much longer. */
async function loadStoredProcedures(
  call: Call,
  vault_id: string | undefined,
  textByDigest: Map<string, string>,
  { with_bundles, onProgress }: SyncOptions,
): Promise<StoredProcedures> {
  if (textByDigest.size > 0) {
    const stored = await listStoredProcedures(call, { vault_id }, onProgress);
    if (!with_bundles) return stored;
    const procedures = stored.procedures.map((entry) => ({ ...entry, bundle: textByDigest.get(entry.digest) }));
    if (procedures.every(({ bundle }) => bundle)) return { ...stored, procedures };
  }
  return with_bundles
    ? listStoredProcedures(call, { vault_id, with_bundles }, onProgress)
    : { procedures: [], retired: [] };
}

/**
 * Sends the daemon the checkout's bundles, as after a clone or pull. Only files that differ from the store are sent.
 */
export async function syncCheckout(
  call: Call,
  root: string,
  vault_id: string | undefined,
  options: SyncOptions = {},
): Promise<CheckoutSyncResult> {
  const { fingerprint } = options;
  const directory = join(root, SHARED_DIRECTORY);
  const sources = readBundleSources(directory).map((file) => ({ ...file, digest: sha256(file.text) }));
  const retired = readRetiredEntries(directory);
  const textByDigest = new Map(sources.map(({ digest, text }) => [digest, text]));
  const { procedures: stored, retired: storedRetired } = await loadStoredProcedures(
    call,
    vault_id,
    textByDigest,
    options,
  );
  const flowIdByDigest = new Map(stored.map(({ digest, flow_id }) => [digest, flow_id]));
  const unchangedFiles: SharedFile[] = [];
  const changedFiles: NonNullable<Request<'procedure.sync'>['files']> = [];
  for (const file of sources) {
    // Most files are unformatted exports, which need no parsing.
    const flow_id = flowIdByDigest.get(file.digest) ?? flowIdByDigest.get(hashBundleText(file.text));
    if (flow_id) unchangedFiles.push({ name: file.name, flow_id, standing: 'same' });
    else changedFiles.push({ name: file.name, document: await parseBundleSource(file) });
  }
  const { files, proposal_id } =
    fingerprint || changedFiles.length + retired.length > 0
      ? await call('procedure.sync', { vault_id, files: changedFiles, retired, fingerprint })
      : { files: [], proposal_id: null };
  return {
    files: [...unchangedFiles, ...files],
    proposal_id,
    newlyRetired: [...new Set(storedRetired).difference(new Set(retired))],
    digests: new Map(stored.map(({ flow_id, digest }) => [flow_id, digest])),
    bundles: stored.flatMap(({ bundle }) => (bundle ? (JSON.parse(bundle) as Bundle) : [])),
  };
}

/** Formats one warning for the pending import proposal, and one for each rejected bundle file. */
export function describeSync({ files, proposal_id }: Reply<'procedure.sync'>): string[] {
  const pendingIds = files.filter((file) => file.standing === 'pending').map((file) => file.flow_id);
  const rejectedFiles = files.filter((file) => file.standing === 'refused');
  return [
    ...(proposal_id
      ? [
          `${SHARED_DIRECTORY} has changes to ${truncateText(pendingIds.join(', '), 300)}. A person decides with: heed approve ${proposal_id}`,
        ]
      : []),
    ...rejectedFiles.map(({ name, reason }) =>
      escapeControlCharacters(`${SHARED_DIRECTORY}/${name} is not imported. ${reason}`),
    ),
  ];
}

/** Reads no file if the daemon has a result for the directory's fingerprint. That result omits unchanged files. */
async function syncIfChanged(call: Call, root: string, vault_id: string | undefined): Promise<Reply<'procedure.sync'>> {
  const fingerprint = fingerprintDirectory(join(root, SHARED_DIRECTORY));
  const reply = fingerprint ? await call('procedure.sync', { vault_id, fingerprint }) : undefined;
  return reply && !reply.needs_files ? reply : syncCheckout(call, root, vault_id, { fingerprint });
}

/** For commands that sync as a side effect: an invalid or unreadable file produces a warning instead of an error. */
export function syncCheckoutAndListWarnings(call: Call, root: string, vaultId?: string): Promise<string[]> {
  return syncIfChanged(call, root, vaultId).then(describeSync, (error: unknown) =>
    isRefusal(error, 'flow_invalid', 'invalid_params', 'too_large', 'rate_limited')
      ? [escapeControlCharacters(error.message)]
      : [],
  );
}

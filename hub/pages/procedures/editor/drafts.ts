import { useLayoutEffect, useState } from 'preact/hooks';
import type { Reply } from '../../../../src/contract/operations/index.ts';
import { currentUser } from '../../../lib/session.ts';

export type Source = Reply<'procedure.source'>;

export interface Draft {
  text: string;
  /** The version that the edit started from. */
  base: Source;
  /** Set once `text` is proposed. The draft is kept until that proposal is approved. */
  proposalId?: string | undefined;
}

function readDraft(storageKey: string): Draft | undefined {
  try {
    const draft = JSON.parse(localStorage.getItem(storageKey) ?? '') as Draft;
    return typeof draft.text === 'string' && typeof draft.base.text === 'string' ? draft : undefined;
  } catch {
    return undefined;
  }
}

/** Returns false if the browser's storage is full or disabled. */
function tryWriteDraft(storageKey: string, draft: Draft | undefined): boolean {
  try {
    if (draft) localStorage.setItem(storageKey, JSON.stringify(draft));
    else localStorage.removeItem(storageKey);
    return true;
  } catch {
    return false;
  }
}

/**
 * Keeps one draft in this browser for the current user and `subject`. Every tab shows each change to it, so no tab
 * has an older text to overwrite it with.
 */
export function useDraft(subject: (string | undefined)[]) {
  const storageKey = `heed.draft ${JSON.stringify([currentUser.value?.id, ...subject])}`;
  const [{ draft, isStored }, setState] = useState(() => ({ draft: readDraft(storageKey), isStored: true }));

  useLayoutEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    if (isStored) {
      const reloadDraft = (): void => setState({ draft: readDraft(storageKey), isStored });
      reloadDraft();
      addEventListener('storage', ({ key }) => key === storageKey && reloadDraft(), { signal });
      // A page in the back-forward cache receives no storage events.
      addEventListener('pageshow', reloadDraft, { signal });
    } else addEventListener('beforeunload', (event) => event.preventDefault(), { signal });
    return () => controller.abort();
  }, [storageKey, isStored]);

  const saveDraft = (nextDraft: Draft | undefined): void =>
    setState({ draft: nextDraft, isStored: tryWriteDraft(storageKey, nextDraft) });
  return { draft, isStored, saveDraft };
}

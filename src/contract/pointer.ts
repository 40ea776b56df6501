import { createCharLimitSchema } from './fields.ts';

export const POINTER_FORMS =
  'file:PATH, git:REPO@SHA, proposal:ID, a URL, or an ASCII id or hash with no spaces, such as PROJ-123';

/** An id is ASCII only, because a sentence in some scripts has no spaces. */
const POINTER_PATTERN = /^(?:file:\P{Cc}+|git:\P{Cc}*@[^\s\p{Cc}]+|[A-Za-z][A-Za-z0-9+.-]*:\/\/[^\s\p{Cc}]+|[!-~]+)$/u;

/** A reference to something that is stored elsewhere. Only a path may contain spaces. */
export const pointer = createCharLimitSchema(500).regex(
  POINTER_PATTERN,
  `must be a pointer, not text: ${POINTER_FORMS}`,
);

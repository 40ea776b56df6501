/** Three or more lowercase words, such as `oauth2-refresh-rotation`, are a name and not a generated secret. */
const NOT_A_NAME = String.raw`(?!(?-i:[a-z]{1,15}\d{0,2}(?:[-_](?:[a-z]{1,15}\d{0,2}|\d{1,4})){2,12})(?![\w+/-]))`;
/** The value after a key or flag: 16 or more characters, with a digit and a letter before any slash. */
const SECRET_VALUE = String.raw`${NOT_A_NAME}(?=[\w+-]{0,200}\d)(?=[\w+-]{0,200}[a-z])[\w+/-]{16,}`;
const SECRET_NAME = String.raw`password|passwd|token|(?:api|access|secret|private)[_-]?key`;

/** Each match covers the whole secret, because `redactSecrets` replaces nothing else. */
const SECRET_PATTERNS = Object.entries({
  'a private key': /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-*(?:\s+[A-Za-z0-9+/=]{16,})*/g,
  'a GitHub token': /(?<![A-Za-z0-9])(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})/g,
  'a GitLab token': /\bgl(?:pat|cbt|dt|rtr?|ptt|oas|ft|imt|agent|soat)-[\w-]{20,}(?:\.[\w-]+)*/g,
  'an npm token': /\bnpm_[A-Za-z0-9]{36}/g,
  'an AWS access key': /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
  'an AWS secret key':
    /(?<=secret[_-]?access[_-]?key["']? {0,3}[=: ] {0,3}["']?)[A-Za-z0-9+][A-Za-z0-9+/]{39}(?![\w+/])/gi,
  'a Slack token': /\bxox[abeprs]-[\w-]{10,}|hooks\.slack\.com\/services\/T\w+\/B\w+\/\w{20,}/g,
  'a Google credential': /\bAIza[\w-]{35}|\bya29\.[\w-]{20,}/g,
  'an API key':
    /(?<![\w-])(?:sk-(?:[a-z0-9]{2,8}-){0,2}(?=[\w-]{0,200}?[A-Za-z0-9]{20})[\w-]{20,}|[rs]k_(?:live|test)_[A-Za-z0-9]{16,})/g,
  'a Heed token': /heed_[a-z]{1,20}_[0-9a-f]{48}/g,
  // A letter is required, so that a list of six process ids is not a match.
  'a Heed recovery code': /(?<![a-z0-9])(?=\w{5})(?=[\d -]{0,34}[a-f])[0-9a-f]{5}(?:[ -][0-9a-f]{5}){5}(?![a-z0-9])/gi,
  'a webhook signing secret': /\bwhsec_[A-Za-z0-9+/]{32,}/g,
  'a signed web token': /(?<![\w-])eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}/g,
  'a bearer token': new RegExp(
    String.raw`\b(?:Bearer|Authorization: {0,3}(?:Basic|token)) {1,3}${NOT_A_NAME}(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,}`,
    'gi',
  ),
  'a password in a URL': /(?<=:\/\/[^\s:/@]{1,100}:)(?![$<{%[]|pass(?:word)?@|secret@|token@)[^\s/@]{3,200}(?=@)/gi,
  "a password after curl's --user":
    /(?<=\bcurl [^\n]{0,300}(?<!\S)(?:-u ?|--user )["']?[^\s:"']{1,100}:)(?![$<{%[])[^\s"']{6,200}/g,
  'a password or key': new RegExp(`(?<=(?:${SECRET_NAME}|secret)["']? {0,3}[=:] {0,3}["']?)${SECRET_VALUE}`, 'gi'),
  // `--secret` is left out: in most tools it takes the name of a secret.
  'a password or key after a flag': new RegExp(
    `(?<=--(?:[a-z]{1,20}-)?(?:${SECRET_NAME}|client-secret) {1,3}["']?)${SECRET_VALUE}`,
    'gi',
  ),
});

/** Matches a placeholder for a secret: a mask, a description, or a variable name. */
const PLACEHOLDER =
  /[xX]{8}|\*{3}|(?:\b|_)(?:your|YOUR)[_-]|[Pp]laceholder|PLACEHOLDER|REDACTED|^[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$/;

const MIN_SECRET_LENGTH = 12;
const MASK = '[REDACTED]';

/** The only secret scanner. Returns `text` with every secret redacted, and the kind of the first match. */
export function scanForSecrets(
  text: string,
  mask = (_secret: string) => MASK,
): { redactedText: string; secretKind: string | undefined } {
  let redactedText = text;
  let secretKind: string | undefined;
  if (text.length < MIN_SECRET_LENGTH) return { redactedText, secretKind };
  for (const [kind, pattern] of SECRET_PATTERNS) {
    // Nearly every text has no match, which a search shows in half the time of a replacement.
    if (redactedText.search(pattern) < 0) continue;
    redactedText = redactedText.replace(pattern, (match) => {
      if (PLACEHOLDER.test(match)) return match;
      secretKind ??= kind;
      return mask(match);
    });
  }
  return { redactedText, secretKind };
}

export const redactSecrets = (text: string): string => scanForSecrets(text).redactedText;

/** Returns one redacted line for each line of `text`, even where a secret spans several. */
export const redactSecretsByLine = (text: string): string[] =>
  scanForSecrets(text, (secret) => secret.replace(/[^\n]+/g, MASK)).redactedText.split('\n');

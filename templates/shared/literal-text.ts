/** Brackets and dots are common in ordinary text, so they alone do not suggest a regular expression. */
const REGEX_SYNTAX = /[\\^$*+?|]|\{\d+(,\d*)?\}|\[(\w-\w)+\]/;

/** Whether a text that is matched literally may have been meant as a regular expression. */
export const resemblesRegex = (searchText: string): boolean => REGEX_SYNTAX.test(searchText);

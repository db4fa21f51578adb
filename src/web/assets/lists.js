// Lists as people type them, and as addresses hold them. Chinese and Japanese keyboards give commas of their own.

/**
 * A list may have commas, or repeat its parameter.
 * @param {string[]} values
 * @param {RegExp} [separator]
 */
export function split(values, separator = /[\s,，、]/) {
  const items = values.flatMap((value) => value.split(separator)).map((item) => item.trim());
  return [...new Set(items)].filter(Boolean);
}

/**
 * Names and searches may have spaces.
 * @param {string[]} values
 */
export const splitPhrases = (values) => split(values, /[,，、]/);

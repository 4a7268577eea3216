// What every filter means by a match.

/** Without case or accents, and with `-` and `_` as the spaces that they stand for in a name. */
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[-_]/g, " ");

/** Gives a test of whether a text holds every typed word, in any order. With no word, all texts do. */
export function matcher(typed) {
  const words = plain(typed).split(/\s+/);
  return (text) => {
    const searched = plain(text);
    return words.every((word) => searched.includes(word));
  };
}

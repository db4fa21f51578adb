// Figures and times for people. Words are English; clocks follow the browser's locale.

const LOCALE = "en";
const whole = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 1 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const calendar = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});
const DAY = 86_400_000;

/** @param {number} value */
export const number = (value) => whole.format(value);

/**
 * @param {number} count
 * @param {string} noun
 */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * With its day, unless it is recent.
 * @param {string | number} instant
 */
export function time(instant) {
  const date = new Date(instant);
  return (Math.abs(Date.now() - date.getTime()) < DAY / 2 ? clock : calendar).format(date);
}

/**
 * Its day, with the year.
 * @param {string | number} instant
 * @param {string} [timeZone]
 */
export const date = (instant, timeZone) =>
  new Date(instant).toLocaleDateString(undefined, { dateStyle: "medium", timeZone });

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${Math.ceil(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : plural(Math.round(seconds / 86_400), "day");
}

/** @param {number} seconds Every one of them shows, so that a countdown moves. */
export function timeLeft(seconds) {
  const left = Math.ceil(seconds);
  const hours = Math.floor(left / 3600);
  const minutes = Math.floor(left / 60) % 60;
  return [hours && `${hours} h`, left >= 60 && `${minutes} min`, `${left % 60} s`].filter(Boolean).join(" ");
}

/** @param {string} instant */
export function ago(instant) {
  const seconds = (Date.now() - Date.parse(instant)) / 1000;
  return seconds < 10 ? "just now" : `${duration(seconds)} ago`;
}

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  return `${short.format(count / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {Record<string, number>} paid Millionths by currency. */
export function money(paid) {
  return Object.entries(paid).map(([currency, micros]) =>
    /^[A-Z]{3}$/.test(currency)
      ? new Intl.NumberFormat(LOCALE, { style: "currency", currency }).format(micros / 1e6)
      : `${short.format(micros / 1e6)} ${currency}`,
  );
}

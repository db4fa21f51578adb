// Which chats and messages the overlay or the wall shows, as its URL gives them. The builders write what this reads.
// A bad value counts as none, since such a page often has nobody to complain to.

import { split, splitPhrases } from "./lists.js";

/**
 * @typedef {import("../client.js").MessageType} MessageType
 * @typedef {{ min: number, max: number, usual: number }} Range
 * @typedef {ReturnType<typeof readFeedOptions>} FeedOptions
 */

/** @type {Record<string, MessageType[]>} */
export const GROUPS = {
  Chat: ["chat"],
  "Super Chats": ["superchat", "sticker", "jewels"],
  Memberships: ["membership", "milestone", "gift"],
  "Gifts received": ["gift_received"],
  Raids: ["raid"],
  Polls: ["poll"],
  Pins: ["pin"],
  Notices: ["notice"],
};
export const USUAL_TYPES = [...GROUPS.Chat, ...GROUPS["Super Chats"], ...GROUPS.Memberships];
/** An empty `types` counts as absent, so this stands for no type at all. */
export const NO_TYPES = "none";

/** @type {Record<string, import("../client.js").Role>} */
export const ROLES = { Owner: "owner", Moderators: "moderator", Members: "member", Verified: "verified" };

/**
 * @param {string | null} text
 * @param {Range} range
 */
export function within(text, { min, max, usual }) {
  const value = parseFloat(text ?? "");
  return Number.isNaN(value) ? usual : Math.min(max, Math.max(min, value));
}

/** @param {URLSearchParams} params */
export function readFeedOptions(params) {
  const namedTypes = split(params.getAll("types"));
  const namedRoles = split(params.getAll("roles"));
  const types = Object.values(GROUPS).flatMap((group) => group.filter((type) => namedTypes.includes(type)));
  return {
    channel: split(params.getAll("channel")),
    videoId: split(params.getAll("videoId")),
    token: params.get("token") || undefined,
    types: types.length || namedTypes.includes(NO_TYPES) ? types : USUAL_TYPES,
    roles: Object.values(ROLES).filter((role) => namedRoles.includes(role)),
    q: splitPhrases(params.getAll("q")),
    hide: splitPhrases(params.getAll("hide")),
    commands: params.get("commands") !== "off",
    avatars: params.get("avatars") !== "off",
  };
}

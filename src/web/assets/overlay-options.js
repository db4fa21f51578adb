// The overlay's options, as its URL gives them. The builder writes what this reads.

export const RANGES = {
  size: { min: 10, max: 96, usual: 24 },
  fade: { min: 0, max: 600, usual: 0 },
  delay: { min: 0, max: 60, usual: 0 },
  max: { min: 1, max: 200, usual: 30 },
  backfill: { min: 0, max: 200, usual: 10 },
};

/** @type {Record<string, import("../client.js").MessageType[]>} */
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
export const LOOKS = ["dark", "light", "plain"];

/**
 * A bad value counts as none, since an overlay has nowhere to complain.
 * @param {URLSearchParams} params
 */
export function readOptions(params) {
  const ranged = (/** @type {keyof typeof RANGES} */ name) => {
    const [value, { min, max, usual }] = [parseFloat(params.get(name) ?? ""), RANGES[name]];
    return Number.isNaN(value) ? usual : Math.min(max, Math.max(min, value));
  };
  const named = params.get("types")?.split(/[\s,]+/) ?? [];
  const types = Object.values(GROUPS).flatMap((group) => group.filter((type) => named.includes(type)));
  return {
    size: ranged("size"),
    fade: ranged("fade"),
    delay: ranged("delay"),
    max: ranged("max"),
    backfill: ranged("backfill"),
    types: types.length ? types : USUAL_TYPES,
    look: LOOKS.find((look) => look === params.get("look")) ?? LOOKS[0],
    avatars: params.get("avatars") !== "off",
  };
}

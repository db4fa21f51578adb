"""Writes one made-up chat as yt-dlp does, and then through chat-downloader's own parser and writers.

Run it in this folder after `pip install chat-downloader==0.2.8`. It makes no request. Given a yt-dlp file and a name, it
converts that file instead.
"""

import json
import sys

from chat_downloader.output.continuous_write import ContinuousWriter
from chat_downloader.sites.youtube import YouTubeChatDownloader

NOON_MS = 1_771_329_600_000


def runs(*parts):
    return {"runs": [{"text": part} if isinstance(part, str) else part for part in parts]}


def images(name):
    return {"thumbnails": [{"url": f"https://img.example/{name}=s{size}"} for size in (32, 64)]}


def item(renderer, second, author, **fields):
    common = {
        "id": f"m{second}",
        "timestampUsec": str((NOON_MS + second * 1000) * 1000),
        "timestampText": {"simpleText": f"{'-' if second < 0 else ''}0:{abs(second):02}"},
        "authorName": {"simpleText": author},
        "authorExternalChannelId": "UC" + author[1:].ljust(22, "0"),
        "authorPhoto": images(author[1:]),
    }
    return {f"liveChat{renderer}Renderer": common | fields}


def made_up():
    def added(renderer, second, author, **fields):
        return second, {"addChatItemAction": {"item": item(renderer, second, author, **fields)}}

    def badge(**fields):
        return {"liveChatAuthorBadgeRenderer": fields}

    wave = {"emoji": {"emojiId": "👋", "shortcuts": [":waving_hand:"], "image": images("wave")}}
    cat = {"emoji": {"emojiId": "UCann/cat", "shortcuts": [":_cat:"], "image": images("cat"), "isCustomEmoji": True}}
    target = {"webCommandMetadata": {"url": "https://www.youtube.com/redirect?q=https%3A%2F%2Fa.example%2Ftea"}}
    link = {"text": "a.example/t...", "navigationEndpoint": {"commandMetadata": target}}
    badges = [
        badge(icon={"iconType": "MODERATOR"}, tooltip="Moderator"),
        badge(customThumbnail=images("badge"), tooltip="Member (6 months)"),
    ]
    paid = {"purchaseAmountText": {"simpleText": "CA$5.00"}, "bodyBackgroundColor": 0xFF1DE9B6, "message": runs("thanks")}
    copy = {"showLiveChatItemEndpoint": {"renderer": item("PaidMessage", 3, "@cy", **paid)}}
    gifted = {"authorName": {"simpleText": "@cy"}, "primaryText": runs("Sent ", "5", " ", "Ann", " gift memberships")}
    gifted["authorPhoto"] = images("cy")
    pinned = {"actionId": "banner1", "contents": item("TextMessage", 2, "@bo", message=runs("see ", link, " now"))}
    return [
        added("ViewerEngagementMessage", 0, "@yt", icon={"iconType": "YOUTUBE_ROUND"}, message=runs("Replay is on")),
        added("TextMessage", -9, "@al", message=runs("early, \"café\" ]")),
        added("TextMessage", 1, "@al", message=runs("hi ", wave, cat), authorBadges=badges),
        added("TextMessage", 2, "@bo", message=runs("see ", link, " now")),
        added("PaidMessage", 3, "@cy", **paid),
        (3, {"addLiveChatTickerItemAction": {"item": {"liveChatTickerPaidMessageItemRenderer": {"id": "m3", "showItemEndpoint": copy}}}}),
        added("PaidSticker", 4, "@di", purchaseAmountText={"simpleText": "¥200"}, backgroundColor=0xFF00E5FF, sticker=images("fox")),
        added("MembershipItem", 5, "@ed", headerSubtext=runs("Welcome to ", "Tea club", "!")),
        added("MembershipItem", 6, "@al", headerPrimaryText=runs("Member for ", "6", " months"), headerSubtext={"simpleText": "Tea club"}, message=runs("already")),
        added("SponsorshipsGiftPurchaseAnnouncement", 7, "@cy", header={"liveChatSponsorshipsHeaderRenderer": gifted}),
        added("SponsorshipsGiftRedemptionAnnouncement", 8, "@bo", message=runs("received a gift membership by ", "@cy")),
        (9, {"addBannerToLiveChatCommand": {"bannerRenderer": {"liveChatBannerRenderer": pinned}}}),
        added("TextMessage", 10, "@troll", message=runs("spam")),
        (11, {"removeChatItemAction": {"targetItemId": "m10"}}),
        (12, {"removeChatItemByAuthorAction": {"externalChannelId": "UC" + "troll".ljust(22, "0")}}),
        (13, {"removeBannerForLiveChatCommand": {"targetActionId": "banner1"}}),
        added("TextMessage", 14, "@di", message=runs("おやすみ")),
    ]


def convert(source, name):
    with open(source, encoding="utf-8") as lines:
        page = {"continuationContents": {"liveChatContinuation": {"actions": [json.loads(line) for line in lines]}}}
    site = YouTubeChatDownloader()
    site._get_initial_info = lambda *_: (page, {}, {})
    site._generate_headers = lambda _: {}
    site._get_continuation_info = None
    video = {"status": "past", "continuation_info": {"Top": "a", "Live": "b"}}
    messages = list(site._get_chat_messages(video, {}, {"message_groups": ["all"]}))
    # The indent is that of its command line.
    for ending in ("json", "jsonl"):
        with ContinuousWriter(f"{name}.{ending}", indent=4) as writer:
            for message in messages:
                writer.write(message)


if len(sys.argv) == 1:
    with open("yt-dlp.json", "w", encoding="utf-8") as file:
        for second, action in made_up():
            replay = {"actions": [action], "videoOffsetTimeMsec": str(max(second, 0) * 1000)}
            print(json.dumps({"replayChatItemAction": replay}, ensure_ascii=False), file=file)
convert(*sys.argv[1:] or ["yt-dlp.json", "chat-downloader"])

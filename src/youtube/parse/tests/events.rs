//! What each action becomes.

use super::*;

/// Checks the action's one message in full. What every message has may be left out of `expected` when it is blank.
#[track_caller]
fn check(action: Value, source: Source, expected: Value) {
    let mut whole = json!({"id": "", "timestamp": RECEIVED, "author": "", "message": ""});
    whole.as_object_mut().unwrap().extend(expected.as_object().unwrap().clone());
    let events = dump_line(&bytes(&action), received()).unwrap();
    assert_eq!(events.iter().map(|event| (json!(event.message), event.source)).collect::<Vec<_>>(), [(whole, source)]);
}

#[track_caller]
fn check_item(renderer: &str, mut fields: Value, mut expected: Value) {
    (fields["id"], expected["id"]) = (json!("i"), json!("i"));
    check(added(renderer, fields), Source::Item, expected);
}

fn picture(name: &str) -> Value {
    json!({"thumbnails": [{"url": "//i.example/small"}, {"url": format!("//i.example/{name}")}]})
}

fn banner(contents: Value) -> Value {
    let banner = json!({"actionId": "b", "contents": contents});
    under("addBannerToLiveChatCommand.bannerRenderer.liveChatBannerRenderer", banner)
}

#[test]
fn a_chat_message_has_its_author_in_full() {
    check_item(
        "liveChatTextMessageRenderer",
        json!({
            "timestampUsec": "1771329600123999", "message": runs(&["hello"]),
            "authorName": {"simpleText": "@ann"}, "authorExternalChannelId": CHANNEL, "authorPhoto": picture("ann"),
            "authorBadges": [
                {"liveChatAuthorBadgeRenderer": {"icon": {"iconType": "MODERATOR"}, "tooltip": "Moderator"}},
                {"liveChatAuthorBadgeRenderer": {"customThumbnail": picture("badge"), "tooltip": "Member (1 year)"}},
            ],
            "beforeContentButtons": [{"buttonViewModel": {"iconName": "CROWN", "title": "#3"}}],
        }),
        json!({
            "type": "chat", "timestamp": "2026-02-17T12:00:00.123Z", "message": "hello", "author": "@ann",
            "authorId": CHANNEL, "avatar": "https://i.example/ann", "roles": ["moderator", "member"], "rank": 3,
            "badge": {"label": "Member (1 year)", "url": "https://i.example/badge"},
        }),
    );
}

#[test]
fn fields_of_the_wrong_type_are_ignored() {
    let fields = json!({"timestampUsec": [], "message": 7, "authorName": null, "authorPhoto": "a", "authorBadges": {}});
    check_item("liveChatTextMessageRenderer", fields, json!({"type": "chat"}));
}

#[test]
fn payments_have_their_amount_and_colour() {
    let amount = json!({"text": "£5.00", "micros": 5_000_000, "currency": "GBP"});
    check_item(
        "liveChatPaidMessageRenderer",
        json!({"purchaseAmountText": {"simpleText": "£5.00"}, "bodyBackgroundColor": 4_280_150_454_u32}),
        json!({"type": "superchat", "amount": amount, "color": "#1de9b6"}),
    );
    let mut sticker = picture("pear");
    sticker["accessibility"] = under("accessibilityData.label", json!("A pear"));
    check_item(
        "liveChatPaidStickerRenderer",
        json!({"purchaseAmountText": runs(&["£5.00"]), "backgroundColor": "4278190335", "sticker": sticker}),
        json!({"type": "sticker", "amount": amount, "color": "#0000ff",
            "sticker": {"label": "A pear", "url": "https://i.example/pear"}}),
    );
}

#[test]
fn memberships_are_told_apart() {
    for (line, membership) in [
        (&["Welcome to ", "Gold", "!"][..], json!({"tier": "Gold"})),
        (&["Upgraded membership to ", "Gold", "!"], json!({"tier": "Gold", "upgrade": true})),
        (&["New member"], json!({})),
    ] {
        let expected = json!({"type": "membership", "message": line.concat(), "membership": membership});
        check_item("liveChatMembershipItemRenderer", json!({"headerSubtext": runs(line)}), expected);
    }
    check_item(
        "liveChatMembershipItemRenderer",
        json!({"headerPrimaryText": runs(&["Member for ", "27", " months"]), "headerSubtext": {"simpleText": "Gold"}}),
        json!({"type": "milestone", "membership": {"tier": "Gold", "months": 27}}),
    );
}

#[test]
fn gifts_say_what_was_given() {
    let header = json!({"authorName": {"simpleText": "@ann"}, "primaryText": runs(&["送出了", "5", "個", "Club 9"])});
    check_item(
        "liveChatSponsorshipsGiftPurchaseAnnouncementRenderer",
        under("header.liveChatSponsorshipsHeaderRenderer", header),
        json!({"type": "gift", "author": "@ann", "message": "送出了5個Club 9", "gift": {"count": 5}}),
    );
    check_item(
        "liveChatSponsorshipsGiftRedemptionAnnouncementRenderer",
        json!({"message": runs(&["received a gift membership by ", "@ann"])}),
        json!({"type": "gift_received", "message": "received a gift membership by @ann", "gift": {"from": "@ann"}}),
    );
    check_item(
        "giftMessageViewModel",
        json!({"authorName": {"content": "@ann "}, "text": {"content": "sent Tea for two for 1,000 Jewels"},
            "giftImage": {"sources": [{"url": "//i.example/tea"}]}}),
        json!({"type": "jewels", "author": "@ann", "message": "sent Tea for two for 1,000 Jewels",
            "gift": {"name": "Tea for two", "jewels": 1000, "url": "https://i.example/tea"}}),
    );
    let overlay = json!({"id": "g", "detailText": {"content": "sent Rose"},
        "elementRenderer": {"compatibilityOptions": {"liveChatAuthorExternalChannelId": CHANNEL}}});
    let widget = under("interactivityWidgetRenderer.content.giftAttributionItemViewModel", overlay);
    check(
        under("updateOrAddInteractivityWidgetAction.widgetRenderer", widget),
        Source::Aside,
        json!({"type": "jewels", "id": "g", "authorId": CHANNEL, "message": "sent Rose", 
            "gift": {"name": "Rose", "count": 1}}),
    );
}

#[test]
fn a_combo_item_is_one_gift_whose_figure_is_no_price() {
    let words = "comboed x8 Gold coin for 80 Jewels";
    let expected = json!({"type": "jewels", "message": words, "gift": {"name": "Gold coin"}});
    check_item("giftMessageViewModel", json!({"text": {"content": words}}), expected);
    let fields =
        json!({"text": {"content": "hat Rose gesendet"}, "giftImageA11yLabel": "@ann hat etwas gesendet, Rose"});
    let expected = json!({"type": "jewels", "message": "hat Rose gesendet", "gift": {"name": "Rose"}});
    check_item("giftMessageViewModel", fields, expected);
}

#[test]
fn a_gift_card_has_its_giver_inside_or_beside_it() {
    let giver = json!({"compatibilityOptions": {"liveChatId": "g", "liveChatAuthorExternalChannelId": CHANNEL}});
    let card =
        json!({"detailText": {"content": "Sent a gift"}, "giftA11yLabel": "@ann sent a gift, Star", "comboCount": 3});
    let mut holding = card.clone();
    holding["elementRenderer"] = giver.clone();
    for content in [
        json!({"giftAttributionItemViewModel": holding}),
        json!({"elementRenderer": giver, "giftAttributionItemViewModel": card}),
    ] {
        check(
            under("updateOrAddInteractivityWidgetAction.widgetRenderer.interactivityWidgetRenderer.content", content),
            Source::Aside,
            json!({"type": "jewels", "id": "g", "authorId": CHANNEL, "message": "Sent a gift",
                "gift": {"name": "Star", "count": 3}}),
        );
    }
}

#[test]
fn each_mode_change_in_a_replay_is_a_notice_but_the_live_input_box_is_none() {
    let path = "replaceLiveChatRendererAction.replacement.liveChatRestrictedParticipationRenderer.message";
    let action = under(path, runs(&["Slow mode was enabled"]));
    let at = |offset| dump_line(&bytes(&replayed(offset, action.clone())), received()).unwrap().remove(0).message;
    let notice = at(1000);
    assert_eq!((notice.kind.as_deref(), &*notice.message), (Some("mode_change"), "Slow mode was enabled"));
    assert_eq!(notice.id, at(1000).id);
    assert_ne!(notice.id, at(9000).id);
    assert_eq!(dump_line(&bytes(&action), received()).unwrap(), []);
}

#[test]
fn a_bare_dollar_is_the_us_one_only_in_an_english_file() {
    let paid = |amount: &str, menu: Option<&str>| {
        let menu = menu.map(|label| under("accessibilityData.label", json!(label)));
        let fields = json!({"timestampUsec": "1771329600000000", "purchaseAmountText": runs(&[amount]),
            "contextMenuAccessibility": menu});
        bytes(&added("liveChatPaidMessageRenderer", fields))
    };
    let mut dump = Dump::new(received());
    for (amount, menu, currency) in [
        ("$75.00", None, Some("USD")),
        ("$75.00", Some("Chat actions"), Some("USD")),
        ("$75.00", Some("Comment actions"), Some("USD")),
        ("$75.00", Some("聊天室活動"), None),
        ("$75.00", Some("Acciones del chat"), None),
        ("$75.00", None, None),
        ("US$75.00", Some("聊天室活動"), Some("USD")),
    ] {
        let read = dump.read_line(&paid(amount, menu)).unwrap().remove(0).message.amount.unwrap();
        assert_eq!((read.currency.as_deref(), read.micros), (currency, Some(75_000_000)), "{amount} {menu:?}");
    }
}

#[test]
fn a_ticker_alone_is_its_payment() {
    let alone = ticker("t", json!({"liveChatPaidMessageRenderer": {"message": runs(&["hi"])}}));
    check(alone, Source::Aside, json!({"type": "superchat", "id": "t", "message": "hi"}));
    check(ticker("t", json!({})), Source::Aside, json!({"type": "superchat", "id": "t"}));
}

#[test]
fn replacements_and_removals_name_their_target() {
    let replacement = json!({"targetItemId": "p", "replacementItem": {"liveChatTextMessageRenderer": {}}});
    check(json!({"replaceChatItemAction": replacement}), Source::Replacement, json!({"type": "chat", "id": "p"}));
    for action in ["removeChatItemAction", "markChatItemAsDeletedAction"] {
        let expected = json!({"type": "delete", "id": "delete:a%3D", "targetId": "a%3D"});
        check(json!({action: {"targetItemId": "a%3D"}}), Source::Aside, expected);
    }
    for action in ["removeChatItemByAuthorAction", "markChatItemsByAuthorAsDeletedAction"] {
        let expected = json!({"type": "ban", "targetAuthorId": CHANNEL});
        check(json!({action: {"externalChannelId": CHANNEL}}), Source::Aside, expected);
    }
    let removal = under("removeBannerForLiveChatCommand.targetActionId", json!("b"));
    check(removal, Source::Aside, json!({"type": "unpin", "targetId": "b"}));
}

#[test]
fn banners_go_by_their_action_id() {
    let pinned = json!({"id": "i", "message": runs(&["rules"]), "purchaseAmountText": {"simpleText": "$5.00"}});
    for renderer in ["liveChatTextMessageRenderer", "liveChatPaidMessageRenderer"] {
        let expected = json!({"type": "pin", "id": "b", "targetId": "i", "message": "rules"});
        check(banner(json!({renderer: pinned})), Source::Aside, expected);
    }
    for (command, raid) in [
        (json!({"urlEndpoint": {}}), json!({"direction": "in", "channel": "@bo"})),
        (json!({"watchEndpoint": {"videoId": VIDEO}}), json!({"direction": "out", "channel": "@bo", "videoId": VIDEO})),
    ] {
        let redirect = json!({"bannerMessage": {"runs": [{"text": "With "}, {"text": "@bo", "bold": true}]},
            "inlineActionButton": under("buttonRenderer.command", command)});
        let expected = json!({"type": "raid", "id": "b", "message": "With @bo", "raid": raid});
        check(banner(json!({"liveChatBannerRedirectRenderer": redirect})), Source::Aside, expected);
    }
    for (path, kind) in [
        ("liveChatBannerChatSummaryRenderer.chatSummary", "summary"),
        ("liveChatCallForQuestionsRenderer.questionMessage", "question"),
        ("liveChatProductItemRenderer.title", "product"),
    ] {
        let expected = json!({"type": "notice", "id": "b", "kind": kind, "message": "text"});
        check(banner(under(path, runs(&["text"]))), Source::Aside, expected);
    }
}

#[test]
fn a_poll_opens_changes_and_closes_under_one_id() {
    let poll = json!({"pollRenderer": {
        "liveChatPollId": "p",
        "choices": [{"text": runs(&["Yes"]), "voteRatio": 0.25}, {"text": {"simpleText": "No"}}],
        "header": {"pollHeaderRenderer": {"pollQuestion": runs(&["Tea?"]),
            "metadataText": runs(&["@ann", " • ", "10 min ago", " • ", "1,301 votes"])}},
    }});
    let expected = json!({"type": "poll", "author": "@ann", "message": "Tea?", "poll": {"id": "p", "question": "Tea?",
        "choices": [{"text": "Yes", "ratio": 0.25}, {"text": "No"}], "votes": 1301, "closed": false}});
    let opened = "showLiveChatActionPanelAction.panelToShow.liveChatActionPanelRenderer.contents";
    for path in [opened, "updateLiveChatPollAction.pollToUpdate"] {
        check(under(path, poll.clone()), Source::Aside, expected.clone());
    }
    let closed = json!({"type": "poll", "poll": {"id": "p", "choices": [], "closed": true}});
    check(under("closeLiveChatActionPanelAction.targetPanelId", json!("p")), Source::Aside, closed);
}

#[test]
fn notices_have_a_kind_and_readable_text() {
    check_item(
        "liveChatModeChangeMessageRenderer",
        json!({"text": runs(&["Slow mode is on"]), "subtext": runs(&["Every ", "60 seconds"])}),
        json!({"type": "notice", "kind": "mode_change", "message": "Slow mode is on\nEvery 60 seconds"}),
    );
    check_item(
        "liveChatViewerEngagementMessageRenderer",
        json!({"icon": {"iconType": "POLL"}, "message": runs(&["Yes (53%)"])}),
        json!({"type": "notice", "kind": "poll_result", "message": "Yes (53%)"}),
    );
}

#[test]
fn what_is_no_part_of_the_record_yields_nothing() {
    for action in [
        added("liveChatPlaceholderItemRenderer", json!({"id": "i"})),
        added("liveChatViewerEngagementMessageRenderer", json!({"id": "i", "icon": {"iconType": "YOUTUBE_ROUND"}})),
        json!({"addBannerToLiveChatCommand": {"bannerRenderer": {}}}),
        json!({"showCreatorGoalTickerChipCommand": {}}),
        json!({"liveChatReportModerationStateCommand": {}}),
        json!({"addInteractivityWidgetAction": {}}),
        json!({"showFanzoneTickerChipCommand": {}}),
        json!({"removeFanzoneTickerChipCommand": {}}),
    ] {
        assert_eq!(dump_line(&bytes(&action), received()).unwrap(), [], "{action}");
    }
}

#[test]
fn what_is_not_understood_is_kept() {
    let fields = json!({"id": "i", "authorName": {"simpleText": "@ann"}, "new": [1]});
    let expected = |id| json!({"type": "unknown", "id": id, "author": "@ann", "kind": "newRenderer", "raw": fields});
    check(added("newRenderer", fields.clone()), Source::Item, expected("i"));
    check(banner(json!({"newRenderer": fields})), Source::Aside, expected("b"));
    for path in ["addLiveChatTickerItemAction.item", "showLiveChatActionPanelAction.panelToShow"] {
        check(under(path, json!({"newRenderer": fields})), Source::Aside, expected("i"));
    }
}

#[test]
fn a_made_up_id_follows_the_content_and_not_the_tracking() {
    let read = |action| dump_line(&bytes(&action), received()).unwrap().remove(0).message;
    let new = |figure, tracking| read(json!({"newAction": {"figure": figure, "trackingParams": tracking}}));
    assert_eq!(new(1, "a").id, new(1, "b").id);
    assert_ne!(new(1, "a").id, new(2, "a").id);
    assert!(new(1, "a").id.starts_with("unknown:"));
    assert!(read(added("liveChatTextMessageRenderer", json!({"id": "i".repeat(257)}))).id.starts_with("chat:"));
    assert_eq!(read(json!({"removeChatItemAction": {}})).kind.as_deref(), Some("removeChatItemAction"));
}

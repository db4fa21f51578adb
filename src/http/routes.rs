//! The one table of routes: who may call each, the rate that it spends, its handler, and its words in `/openapi.json`.

use std::sync::LazyLock;

use bytes::Bytes;
use http::Method;

use super::{
    answer::media_answer,
    call::Call,
    endpoint::endpoint,
    guard::{Access, Policy},
    handlers::{
        assets, authors, backup, catalogues, download_links, export, follows, health, import, keys, messages, metrics,
        outputs, rooms, sign_in, stats, status, stream,
    },
    openapi, reply,
    route::{Docs, Route, When},
};
use crate::{access::Class, model::Error};

macro_rules! routes {
    ($(
        $method:ident $path:literal, $access:ident, $class:expr, $handler:path
        $(, if $when:ident: $its_access:ident $its_class:ident)*;
        $tag:literal $id:literal: $summary:literal => $success:literal $(, or $statuses:expr)?;
    )*) => {
        &[$(Route {
            method: Method::$method,
            path: $path,
            policy: Policy { access: Access::$access, class: $class },
            exceptions: &[$((When::$when, Policy { access: Access::$its_access, class: $its_class })),*],
            endpoint: endpoint!($handler),
            docs: Docs {
                tag: $tag,
                id: $id,
                summary: $summary,
                success: $success,
                other_statuses: &routes!(@statuses $($statuses)?),
            },
        }),*]
    };
    (@statuses) => { [] };
    (@statuses $statuses:expr) => { $statuses };
}

const STREAM: Option<Class> = Some(Class::Stream);
const HEAVY: Option<Class> = Some(Class::Heavy);
const READ: Option<Class> = Some(Class::Read);

/// Rows with one path stand together.
pub static ROUTES: &[Route] = routes! {
    GET "/v1/stream", Room, STREAM, stream::open, if AllChats: Key STREAM;
        "stream" "stream": "Stream chats, and start reading them if nobody does yet"
        => "Server-Sent Events. `x-events` gives the JSON in the `data` of each event. `init` and `message` have an \
            `id` to resume from. A `: keepalive` comment follows silence. A close with neither `end` nor `error` \
            wants a reconnect.",
        or [404, 502, 503, 504, 507];

    GET "/v1/messages", Room, READ, messages::page, if AllRooms: Key HEAVY, if Searching: Room HEAVY;
        "archive" "listMessages": "Page through or search stored messages"
        => "Oldest first; with no cursor, the newest page", or [404, 502, 503, 504];
    GET "/v1/stats", Room, HEAVY, stats::show, if ByChannel: Key HEAVY;
        "archive" "getStats": "Count messages, authors and payments, and rank authors and supporters"
        => "Exact figures. Currencies are never added together", or [404, 502, 503, 504];
    GET "/v1/rooms", Key, READ, rooms::list;
        "archive" "listRooms": "List stored rooms"
        => "Newest first, by when the chat took place", or [404, 502, 503, 504];
    GET "/v1/rooms/{videoId}", Room, READ, rooms::show;
        "archive" "getRoom": "Describe a stored room" => "The room", or [404];
    DELETE "/v1/rooms/{videoId}", Admin, READ, rooms::delete;
        "archive" "deleteRoom": "Remove a room's messages, and its follow"
        => "How many messages were removed", or [404, 507];
    GET "/v1/rooms/{videoId}/activity", Room, HEAVY, rooms::activity;
        "archive" "getActivity": "Count messages and payments over time" => "The buckets", or [404];
    GET "/v1/rooms/{videoId}/export", Room, HEAVY, export::download;
        "archive" "exportRoom": "Download a chat" => "Streamed. Each line of `jsonl` is a StoredMessage", or [404];
    POST "/v1/rooms/{videoId}/import", Admin, HEAVY, import::upload;
        "archive" "importRoom": "Store a file of yt-dlp, chat-downloader or a jsonl export"
        => "Importing twice adds nothing", or [507];
    DELETE "/v1/authors/{authorId}", Admin, READ, authors::erase;
        "archive" "eraseAuthor": "Erase a person's messages from every room, for good"
        => "Each has become `erased`, under the same cursor", or [507];

    GET "/v1/channels/{channel}", Room, READ, follows::channel;
        "follows" "getChannel": "Say whether a channel is live"
        => "It is cached for --follow-interval", or [404, 502, 503, 504];
    GET "/v1/follows", Admin, READ, follows::list;
        "follows" "listFollows": "List what is recorded with no viewer" => "Every follow";
    PUT "/v1/follows/{target}", Admin, READ, follows::add;
        "follows" "follow": "Record a video, or every stream of a channel" => "The follow", or [404, 507];
    DELETE "/v1/follows/{target}", Admin, READ, follows::remove;
        "follows" "unfollow": "Stop recording" => "What is stored stays", or [404, 507];
    GET "/v1/follows/{channel}/past", Admin, READ, catalogues::show_of_follow;
        "follows" "getPast": "Say how far a followed channel's past streams have been read"
        => "With each video that is missing, and why", or [404];
    GET "/v1/catalogues/{catalogue}", Admin, READ, catalogues::show;
        "follows" "getCatalogue": "Say how far a fetch has come"
        => "With each video that is missing, and why", or [404];
    PUT "/v1/catalogues/{catalogue}", Admin, READ, catalogues::add;
        "follows" "fetchCatalogue": "Fetch a channel's past streams or a playlist, once"
        => "It runs in the background, across restarts", or [507];
    DELETE "/v1/catalogues/{catalogue}", Admin, READ, catalogues::remove;
        "follows" "removeCatalogue": "Stop a fetch, or forget a finished one" => "The rooms stay", or [404, 507];

    GET "/v1/outputs", Admin, READ, outputs::list;
        "outputs" "listOutputs": "List where events are pushed" => "Without the secret parts of their URLs";
    PUT "/v1/outputs/{name}", Admin, READ, outputs::put;
        "outputs" "putOutput": "Make an output, or change one"
        => "One that is changed keeps its position and its secret", or [404, 507];
    DELETE "/v1/outputs/{name}", Admin, READ, outputs::remove;
        "outputs" "removeOutput": "Remove an output" => "What it had not sent is dropped", or [404, 507];
    POST "/v1/outputs/{name}/test", Admin, READ, outputs::test;
        "outputs" "testOutput": "Send a test message now"
        => "It was delivered, and an output that was failing tries again", or [404, 502, 507];

    GET "/v1/keys", Admin, READ, keys::list;
        "admin" "listKeys": "List API keys" => "Without their tokens";
    POST "/v1/keys", Admin, READ, keys::create;
        "admin" "createKey": "Make an API key" => "The token is shown only this once", or [507];
    DELETE "/v1/keys/{name}", Admin, READ, keys::revoke;
        "admin" "revokeKey": "Revoke an API key" => "Its streams are closed", or [404, 507];
    POST "/v1/sign-in-codes", Admin, READ, sign_in::create_code;
        "admin" "createSignInCode": "Make the code of a sign-in link, /#code=CODE" => "It works once, for five minutes";
    POST "/v1/sign-in", SignInCode, None, sign_in::redeem_code;
        "admin" "signIn": "Trade a sign-in code for the admin token" => "The code is used up";
    POST "/v1/download-links", Key, READ, download_links::create;
        "admin" "createDownloadLink": "Make a link to an export or a backup that needs no header"
        => "It works once, for a minute, with the rights and limits of whoever made it";
    GET "/v1/backup", Admin, HEAVY, backup::download;
        "admin" "backUp": "Copy the store while recording goes on" => "A store file with a new epoch", or [507];
    GET "/v1/status", Admin, READ, status::show;
        "admin" "getStatus": "Say how the server is doing" => "What the dashboard shows";

    GET "/healthz", Open, None, health::check;
        "monitoring" "getHealth": "Tell healthy from degraded" => "200 for as long as the server can serve";
    GET "/readyz", Open, None, health::check_ready;
        "monitoring" "getReadiness": "Tell a load balancer whether to send requests here" => "It is ready", or [503];
    GET "/metrics", Key, READ, metrics::show;
        "monitoring" "getMetrics": "Metrics for Prometheus" => "Text format 0.0.4";

    GET "/openapi.json", Open, READ, describe;
        "pages" "getOpenApi": "This description" => "OpenAPI 3.1";
    GET "/", File, None, assets::dashboard;
        "pages" "getDashboard": "The dashboard" => "A web page", or [304];
    GET "/admin", File, None, assets::admin;
        "pages" "getAdminPage": "The owner's page" => "A web page", or [304];
    GET "/overlay", File, None, assets::overlay;
        "pages" "getOverlay": "A chat overlay for OBS" => "A web page", or [304];
    GET "/wall", File, None, assets::wall;
        "pages" "getWall": "Many chats on one page" => "A web page", or [304];
    GET "/client.js", File, None, assets::client;
        "pages" "getClient": "The client library" => "An ES module", or [304];
    GET "/assets/{file}", File, None, assets::asset;
        "pages" "getAsset": "A script, style sheet or image of the pages" => "The file", or [304, 404];
};

media_answer!(Description: "application/json");

/// The one handler that reads the table.
async fn describe(_: Call) -> Result<Description, Error> {
    static DOCUMENT: LazyLock<Bytes> = LazyLock::new(|| openapi::document(ROUTES).to_string().into());
    Ok(Description(reply::with_body("application/json", DOCUMENT.clone())))
}

//! HTML pages, with the decoys that trip a careless scraper on the real ones.

use serde_json::json;

use super::{CLIENT_VERSION, VISITOR_DATA, player, watch, with_context};
use crate::settings::Spelling;
use crate::world::World;

pub(super) const BLOCKED: &str = "<html><head><title>Sorry...</title></head><body><h1>We're sorry...</h1>\
    <p>... but your computer or network may be sending automated queries.</p></body></html>";
pub(super) const CAPTCHA: &str = "<html><body><form id=\"captcha-form\" action=\"index\" method=\"post\">\
    <div class=\"g-recaptcha\"></div></form>Our systems have detected unusual traffic from your computer network.\
    </body></html>";
pub(super) const OLD_BROWSER: &str = "<!DOCTYPE html><html><body><p>Oh no! It looks like you're using an older \
    version of your browser. Please update it to use live chat.</p></body></html>";

const DECOYS_BEFORE: &str = r#"<script nonce="n">window.ytcfg.set('EMERGENCY_BASE_URL', '\/error_204?t\x3djserror');
ytcfg.set({"CSI_SERVICE_NAME": 'youtube', "TIMING_INFO": {}});ytcfg.set("initialInnerWidth",window.innerWidth);
var preview={"isLive":true,"videoId":"decoyDecoy0","continuation":"CBQSExILZGVjb3k%3D"};
var early=window['ytInitialPlayerResponse'];if(window["ytInitialData"]){load(a.ytInitialData)};</script>"#;
const DECOYS_AFTER: &str =
    r#"<script nonce="n">(function(a){a.load(a.ytInitialData,a.ytInitialPlayerResponse)})(window);</script>"#;

pub(super) fn watch(world: &mut World, id: &str) -> String {
    let video = world.videos.get(id);
    let link =
        video.map(|video| format!(r#"<link rel="canonical" href="https://www.youtube.com/watch?v={}">"#, video.id));
    let player = escape(&with_context(&player::response(video)));
    let player = format!(r#"<script nonce="n">var ytInitialPlayerResponse = {player};var meta = {{}};</script>"#);
    let data = with_context(&watch::next(video));
    page(world, &link.unwrap_or_default(), &player, &data)
}

pub(super) fn channel(world: &mut World, channel_id: &str, data: &str) -> String {
    page(world, &format!(r#"<link rel="canonical" href="https://www.youtube.com/channel/{channel_id}">"#), "", data)
}

pub(super) fn plain(world: &mut World, data: &str) -> String {
    page(world, "", "", data)
}

fn page(world: &mut World, link: &str, player: &str, data: &str) -> String {
    let turn = world.pages_served;
    world.pages_served += 1;
    let data = escape(data);
    let script =
        match world.settings.spelling.unwrap_or([Spelling::Var, Spelling::Window, Spelling::JsonScript][turn % 3]) {
            Spelling::Var => format!(r#"<script nonce="n">var ytInitialData = {data};</script>"#),
            Spelling::Window => format!(r#"<script nonce="n">window["ytInitialData"] = {data};</script>"#),
            Spelling::JsonScript if turn.is_multiple_of(2) => {
                format!(r#"<script id="yt-initial-data" type="application/json" nonce="n">{data}</script>"#)
            }
            Spelling::JsonScript => {
                format!(r#"<script type="application/json" nonce="n" id="yt-initial-data">{data}</script>"#)
            }
        };
    let client = json!({"clientName": "WEB", "clientVersion": CLIENT_VERSION, "visitorData": VISITOR_DATA});
    let config = json!({
        "INNERTUBE_CLIENT_VERSION": CLIENT_VERSION, "INNERTUBE_CONTEXT": {"client": client}, "VISITOR_DATA": VISITOR_DATA,
    });
    format!(
        "<!DOCTYPE html><html><head><title>YouTube</title>{DECOYS_BEFORE}<script nonce=\"n\">ytcfg.set({config});</script>\
         {link}</head><body>{player}{script}{DECOYS_AFTER}</body></html>"
    )
}

/// Keeps a JSON string from closing its script element.
fn escape(json: &str) -> String {
    json.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026")
}

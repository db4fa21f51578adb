//! What people paste for a video or a channel, and the links in chat.

#![no_main]

use chatspool::{
    model::{ChannelRef, VideoId},
    youtube::parse::link_target,
};
use chatspool_fuzz::assert_web_link;
use url::Url;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(video) = text.parse::<VideoId>() {
        for spelling in [video.to_string(), format!(" {text} "), format!("https://www.youtube.com/watch?v={video}")] {
            assert_eq!(spelling.parse(), Ok(video));
        }
    }
    if let Ok(channel) = text.parse::<ChannelRef>() {
        assert_eq!(channel.to_string().parse().as_ref(), Ok(&channel));
        // A name becomes a path on YouTube, and must stay one.
        let url = Url::parse(&format!("https://www.youtube.com/{channel}/live")).unwrap();
        assert_eq!((url.query(), url.fragment()), (None, None));
        assert_eq!(url.path_segments().unwrap().count(), channel.to_string().split('/').count() + 1);
    }
    if let Some(target) = link_target(text) {
        assert_web_link(&target);
        let wrapped = Url::parse_with_params("https://www.youtube.com/redirect", [("q", &target)]).unwrap();
        // Wrapping can take a link past the limit on length.
        assert!(link_target(wrapped.as_str()).is_none_or(|unwrapped| Url::parse(&unwrapped) == Url::parse(&target)));
    }
});

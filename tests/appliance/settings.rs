//! The files that are shipped or quoted stay in step with the code.

use std::collections::BTreeSet;

use chatspool::{Config, access::Class, folder::ADMIN_TOKEN_VARIABLE};
use clap::{CommandFactory, Parser};

/// Each setting's name, its value, and whether its comment calls that an example.
fn settings() -> Vec<(&'static str, &'static str, bool)> {
    let lines: Vec<_> = include_str!("../../packaging/systemd/chatspool.env").lines().collect();
    assert_eq!(lines.iter().find(|line| !line.is_empty() && !line.starts_with('#')), None, "it must set nothing");
    let settings = lines.windows(2).filter(|pair| pair[1].starts_with("#CHATSPOOL_")).map(|pair| {
        let (name, value) = pair[1][1..].split_once('=').unwrap();
        assert!(pair[0].starts_with("# "), "{name} has no comment");
        (name, value, pair[0].ends_with("For example:"))
    });
    settings.collect()
}

#[test]
fn the_settings_file_has_every_flag_with_its_default_or_a_valid_example() {
    let command = Config::command();
    let settings = settings();
    let mut known = BTreeSet::from([ADMIN_TOKEN_VARIABLE]);
    for flag in command.get_arguments() {
        let long = flag.get_long().unwrap();
        let variable = flag.get_env().unwrap().to_str().unwrap();
        assert_eq!(variable, format!("CHATSPOOL_{}", long.to_uppercase().replace('-', "_")));
        known.insert(variable);
        let Some(&(_, value, is_example)) = settings.iter().find(|(name, ..)| *name == variable) else { continue };
        if !flag.get_action().takes_values() {
            assert_eq!((value, is_example), ("false", false), "{variable}");
            continue;
        }
        let parsed =
            Config::try_parse_from(["serve", &format!("--{long}={value}")]).unwrap_or_else(|why| panic!("{why}"));
        match flag.get_default_values() {
            [default] => assert_eq!((value, is_example), (default.to_str().unwrap(), false), "{variable}"),
            _ if long == "limit" => {
                assert_eq!(parsed.limits.limit, Class::ALL.map(|class| (class, class.default_limit())))
            }
            _ => assert!(is_example, "{variable} has no default"),
        }
    }
    assert_eq!(settings.iter().map(|(name, ..)| *name).collect::<BTreeSet<_>>(), known);
}

#[test]
fn the_docs_quote_the_proxy_configurations_that_are_tested() {
    for tested in [include_str!("../../packaging/Caddyfile"), include_str!("../../packaging/nginx.conf")] {
        assert!(include_str!("../../docs/deploy.md").contains(tested), "docs/deploy.md lacks:\n{tested}");
    }
    assert!(include_str!("../../docs/cluster.md").contains(include_str!("../../packaging/haproxy.cfg")));
}

//! Amounts of money.

#![no_main]

use chatspool::youtube::parse::amount;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let read = amount(text);
    assert_eq!(read.text, text);
    if let Some(currency) = &read.currency {
        assert!(currency.len() == 3 && currency.bytes().all(|byte| byte.is_ascii_uppercase()), "{currency:?}");
    }
    let Some(micros) = read.micros else { return };

    // The same figure by another road: the digits that are shown, scaled by those after the point.
    let number = text.trim_start_matches(|c: char| !c.is_ascii_digit()).trim_end();
    assert!(number.bytes().all(|byte| byte.is_ascii_digit() || b",.".contains(&byte)), "{number:?}");
    let digits: u128 = number.replace([',', '.'], "").parse().unwrap();
    let decimals = number.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
    assert_eq!(u128::from(micros) * 10_u128.pow(decimals), digits * 1_000_000);
    assert_eq!(amount(&format!("-{text}")).micros, None);
});

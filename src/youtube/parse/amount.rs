//! Money, which YouTube gives only as display text.

use crate::model::Amount;

/// Reads an amount as YouTube shows it in English. What is not certain is left out.
pub fn amount(text: &str) -> Amount {
    let (prefix, number) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
    let currency = currency(prefix.trim());
    let is_unsigned = !prefix.contains(['-', '−']) && !prefix.ends_with(['.', ',']);
    let micros = micros(number.trim_end(), currency).filter(|_| is_unsigned);
    Amount { text: text.to_owned(), micros, currency: currency.map(str::to_owned) }
}

fn currency(prefix: &str) -> Option<&str> {
    Some(match prefix {
        "$" | "US$" => "USD",
        "€" => "EUR",
        "£" => "GBP",
        "¥" | "￥" | "JP¥" => "JPY",
        "A$" | "AU$" => "AUD",
        "CA$" => "CAD",
        "NZ$" => "NZD",
        "₩" | "￦" => "KRW",
        "HK$" => "HKD",
        "NT$" => "TWD",
        "MX$" => "MXN",
        "R$" => "BRL",
        "₹" => "INR",
        "₱" => "PHP",
        "₪" => "ILS",
        "₫" => "VND",
        "CN¥" => "CNY",
        "EC$" => "XCD",
        "CFPF" => "XPF",
        "FCFA" => "XAF",
        _ if prefix.split_whitespace().eq(["F", "CFA"]) => "XOF",
        code if code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_uppercase()) => code,
        _ => return None,
    })
}

/// Takes `1,234.50`, and refuses what another language would mean otherwise, such as `5,00` and `1.000`.
fn micros(number: &str, currency: Option<&str>) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    let has_thousandths = matches!(currency, Some("BHD" | "IQD" | "JOD" | "KWD" | "LYD" | "OMR" | "TND"));
    let is_english = (1..=2 + usize::from(has_thousandths)).contains(&fraction.len())
        && whole.split(',').skip(1).all(|group| group.len() == 3);
    format!("{}{fraction:0<6}", whole.replace(',', "")).parse().ok().filter(|_| is_english && !whole.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_certain_is_read() {
        for (text, micros, currency) in [
            ("$9.99", Some(9_990_000), Some("USD")),
            ("NT$14.00", Some(14_000_000), Some("TWD")),
            ("￥10,000", Some(10_000_000_000), Some("JPY")),
            ("RUB\u{a0}1,500.5", Some(1_500_500_000), Some("RUB")),
            ("F\u{202f}CFA\u{a0}500", Some(500_000_000), Some("XOF")),
            ("KWD 1.250", Some(1_250_000), Some("KWD")),
            ("₿2.00", Some(2_000_000), None),
            ("R$ 5,00", None, Some("BRL")),
            ("€1.000", None, Some("EUR")),
            ("$99999999999999999999", None, Some("USD")),
            ("$1.2K", None, Some("USD")),
            ("$", None, Some("USD")),
            ("5,00 €", None, None),
            ("-$5.00", None, None),
            ("$.99", None, None),
            ("", None, None),
        ] {
            assert_eq!(amount(text), Amount { text: text.into(), micros, currency: currency.map(Into::into) });
        }
    }
}

//! The types that a setting can have, and the values that each accepts. `Settings` checks a value
//! against its [`Kind`] when it is read, and commands check one before they store it.

use reqwest::Url;

use crate::base::messages;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Text,
    Secret,
    Url,
    Host,
    Region,
    Seconds,
    Count,
    Switch,
    Integer,
    Number,
    /// One of a fixed list of words. Only plugins' settings use this kind.
    Choice(&'static [String]),
}

impl Kind {
    /// Whether JSON and TOML write a value of this kind without quotes.
    pub fn is_literal(self) -> bool {
        matches!(
            self,
            Self::Seconds | Self::Count | Self::Switch | Self::Integer | Self::Number
        )
    }

    /// Returns `value` in its normal form, or a message that says what is wrong with it. The
    /// message never quotes a secret or a URL.
    pub fn check(self, value: &str) -> Result<String, String> {
        let require = |holds: bool, problem: String| {
            if holds {
                Ok(value.to_owned())
            } else {
                Err(problem)
            }
        };
        match self {
            Self::Text => require(!value.contains('\0'), messages::not_text()),
            Self::Secret => require(
                !value.contains(char::is_control),
                messages::not_header_text(),
            ),
            Self::Url => {
                let is_plain = |url: Url| {
                    let extras = (url.username(), url.password(), url.query(), url.fragment());
                    matches!(url.scheme(), "http" | "https") && extras == ("", None, None, None)
                };
                require(Url::parse(value).is_ok_and(is_plain), messages::not_a_url())
                    .map(|url| url.trim_end_matches('/').into())
            }
            Self::Host => require(is_host(value), messages::not_a_host(value)),
            Self::Region => require(is_region(value), messages::not_a_region(value)),
            Self::Seconds => {
                let seconds = value
                    .parse::<f64>()
                    .ok()
                    .filter(|seconds| seconds.is_finite());
                check_range(
                    seconds.ok_or_else(|| messages::not_a_number(value))?,
                    1.0,
                    86_400.0,
                )
            }
            Self::Count => check_range(
                value
                    .parse::<i64>()
                    .map_err(|_| messages::not_an_integer(value))?,
                0,
                100,
            ),
            Self::Integer => value
                .parse::<i64>()
                .map(|number| number.to_string())
                .map_err(|_| messages::not_an_integer(value)),
            Self::Number => {
                let number = value
                    .parse::<f64>()
                    .ok()
                    .filter(|number| number.is_finite());
                number
                    .map(|number| number.to_string())
                    .ok_or_else(|| messages::not_a_number(value))
            }
            Self::Choice(choices) => {
                let choice = choices
                    .iter()
                    .find(|choice| choice.eq_ignore_ascii_case(value));
                choice
                    .cloned()
                    .ok_or_else(|| messages::not_one_of(value, choices.join(", ")))
            }
            Self::Switch => match value.to_ascii_lowercase().as_str() {
                "true" | "1" | "yes" | "on" => Ok("true".into()),
                "false" | "0" | "no" | "off" => Ok("false".into()),
                _ => Err(messages::not_a_boolean(value)),
            },
        }
    }
}

fn check_range<T: PartialOrd + std::fmt::Display>(
    number: T,
    min: T,
    max: T,
) -> Result<String, String> {
    match number {
        number if number < min => Err(messages::below_minimum(min)),
        number if number > max => Err(messages::above_maximum(max)),
        number => Ok(number.to_string()),
    }
}

pub fn is_region(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

/// Whether `text` is a DNS name, with or without a port.
pub fn is_host(text: &str) -> bool {
    let (name, port) = text.split_once(':').unwrap_or((text, "0"));
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    name.split('.').all(is_label) && port.parse::<u16>().is_ok()
}

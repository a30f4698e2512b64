//! Defines [`Timestamp`], the point in time that arguments, results and stored records use. It has
//! millisecond precision, and is written as E2B's clients write it: `2026-01-02T03:04:05.678Z`.

use std::{borrow::Cow, fmt, str::FromStr, time::Duration};

use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, SecondsFormat, TimeZone, Utc};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use super::messages;

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(i64);

impl Timestamp {
    pub fn now() -> Self {
        Self(Utc::now().timestamp_millis())
    }

    pub fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    pub fn seconds(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// Returns the time `seconds` from now.
    pub fn in_seconds(seconds: i64) -> Self {
        Self(Self::now().0.saturating_add(seconds.saturating_mul(1000)))
    }

    /// Returns how long it is until this time, or zero if it has passed.
    pub fn time_left(self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(Self::now().0).try_into().unwrap_or(0))
    }

    pub fn local(self) -> DateTime<Local> {
        self.utc().with_timezone(&Local)
    }

    fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0).unwrap_or_default()
    }

    /// Parses a date with an optional time and offset. A bare date means midnight UTC, and a time
    /// without an offset is in `zone`.
    fn parse(text: &str, zone: &impl TimeZone) -> Result<Self, String> {
        let normalized = text.trim().replacen(' ', "T", 1);
        let with_offset = ["%FT%T%.f%#z", "%FT%R%#z"]
            .iter()
            .find_map(|form| DateTime::parse_from_str(&normalized, form).ok());
        let without_offset = ["%FT%T%.f", "%FT%R"]
            .iter()
            .find_map(|form| NaiveDateTime::parse_from_str(&normalized, form).ok());
        (with_offset.map(|time| time.timestamp_millis()))
            .or_else(|| {
                Some(
                    zone.from_local_datetime(&without_offset?)
                        .earliest()?
                        .timestamp_millis(),
                )
            })
            .or_else(|| {
                Some(
                    normalized
                        .parse::<NaiveDate>()
                        .ok()?
                        .and_hms_opt(0, 0, 0)?
                        .and_utc()
                        .timestamp_millis(),
                )
            })
            .map(Self)
            .ok_or_else(|| messages::not_a_time(text))
    }
}

/// Parses a time that a user typed, so a time without an offset is local.
impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, &Local)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::Millis, true))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?, &Utc).map_err(D::Error::custom)
    }
}

impl JsonSchema for Timestamp {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Timestamp".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "date-time"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings() {
        for (text, expected) in [
            ("2026-01-02T03:04:05.678901Z", "2026-01-02T03:04:05.678Z"),
            ("2026-01-02T11:04:05+08:00", "2026-01-02T03:04:05.000Z"),
            ("2026-01-02 03:04", "2026-01-02T03:04:00.000Z"),
            ("2026-01-02T03:04Z", "2026-01-02T03:04:00.000Z"),
            ("2026-01-02", "2026-01-02T00:00:00.000Z"),
        ] {
            assert_eq!(Timestamp::parse(text, &Utc).unwrap().to_string(), expected);
        }
        assert!(Timestamp::parse("01/02/2026", &Utc).is_err());
    }
}

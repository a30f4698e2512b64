//! Limits the number of values in a JSON reply. The transport checks each reply before it is
//! parsed.
//!
//! Parsing can turn two bytes of JSON into a struct of several hundred bytes, so a limit on bytes
//! alone would let one reply use gigabytes of memory.

use crate::base::{Result, error, messages};

/// The limit on objects and arrays in one reply, and on the entries of a paged list.
pub const MAX_OBJECTS: usize = 250_000;
const MAX_VALUES: usize = 4_000_000;

/// Fails if `json` has too many objects or values. It counts opening brackets and commas outside
/// strings, and does not parse.
pub fn check(json: &[u8]) -> Result<()> {
    let mut objects = 0;
    let mut values = 0;
    let mut is_in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (is_in_string, byte) {
            (_, b'"') => is_in_string = !is_in_string,
            (true, b'\\') => _ = bytes.next(),
            (false, b'{' | b'[') => objects += 1,
            (false, b',') => values += 1,
            _ => {}
        }
    }
    if objects > MAX_OBJECTS {
        return Err(error::malformed_reply(messages::too_many_entries(
            MAX_OBJECTS,
        )));
    }
    if values > MAX_VALUES {
        return Err(error::malformed_reply(messages::too_many_entries(
            MAX_VALUES,
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_of(entry: &str, count: usize) -> Vec<u8> {
        format!("[{}]", vec![entry; count].join(",")).into()
    }

    #[test]
    fn objects_and_values_are_counted_outside_strings_only() {
        assert!(check(&list_of("{}", MAX_OBJECTS - 1)).is_ok());
        assert!(check(&list_of("{}", MAX_OBJECTS)).is_err());
        assert!(check(&list_of("0", MAX_VALUES + 2)).is_err());
        assert!(check(&list_of(r#""\"{[\\""#, MAX_OBJECTS)).is_ok());
    }
}

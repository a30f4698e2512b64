//! Reads the `ABX_*` variables that only the environment may set. The [`Variable`] enum is
//! generated from `spec/variables.yaml`. Settings, which files may set too, are in `config`.

use std::ffi::OsString;

include!(concat!(env!("OUT_DIR"), "/variables.rs"));

impl Variable {
    /// Returns the variable's value, or `None` if it is unset or empty.
    pub fn value_os(self) -> Option<OsString> {
        std::env::var_os(self.name()).filter(|value| !value.is_empty())
    }

    /// Returns the variable's value, or `None` if it is unset, empty, or not UTF-8.
    pub fn value(self) -> Option<String> {
        self.value_os()?.into_string().ok()
    }
}

//! The `ABX_*` variables that only the environment may set, from `spec/variables.yaml`. Settings,
//! which files may set too, are in `config`.

use std::ffi::OsString;

include!(concat!(env!("OUT_DIR"), "/variables.rs"));

impl Variable {
    /// `None` if the variable is unset or empty.
    pub fn value_os(self) -> Option<OsString> {
        std::env::var_os(self.name()).filter(|value| !value.is_empty())
    }

    /// `None` if the variable is unset, empty, or not UTF-8.
    pub fn value(self) -> Option<String> {
        self.value_os()?.into_string().ok()
    }
}

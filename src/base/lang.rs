//! The language of abx's messages, English or Chinese. It is one setting for the whole process:
//! `cli` chooses it at startup, and every translated message reads it.

use super::variable::Variable;

use std::sync::atomic::{AtomicBool, Ordering};

static CHINESE: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lang {
    En,
    Zh,
}

impl Lang {
    pub fn current() -> Self {
        if CHINESE.load(Ordering::Relaxed) {
            Self::Zh
        } else {
            Self::En
        }
    }

    pub fn make_current(self) {
        CHINESE.store(self == Self::Zh, Ordering::Relaxed);
    }

    /// Returns the language named by the first of these that is set: `option`, `ABX_LANG`,
    /// `LC_ALL`, `LC_MESSAGES` and `LANG`. Any language but Chinese gives English.
    pub fn choose(option: Option<&str>) -> Self {
        let variables = [Variable::Lang.name(), "LC_ALL", "LC_MESSAGES", "LANG"]
            .map(|name| std::env::var(name).ok());
        let chosen = option
            .into_iter()
            .chain(variables.iter().flatten().map(|tag| tag.trim()))
            .find(|tag| !tag.is_empty());
        let language = chosen.and_then(|tag| tag.split(['_', '-', '.']).next());
        if language.is_some_and(|language| language.eq_ignore_ascii_case("zh")) {
            Self::Zh
        } else {
            Self::En
        }
    }
}

/// A sentence in both languages.
#[derive(Clone, Copy)]
pub struct Text {
    pub en: &'static str,
    pub zh: &'static str,
}

impl Text {
    /// Returns the sentence in the current language.
    pub fn get(self) -> &'static str {
        match Lang::current() {
            Lang::En => self.en,
            Lang::Zh => self.zh,
        }
    }
}

//! Translates the words of the operating system and of the network libraries, such as "Permission
//! denied (os error 13)", inside a message that is about to be shown. They reach a message as text,
//! often from another process, and some code reads that text. So they are translated last.

use std::io::{self, ErrorKind};

use regex::{NoExpand, Regex};

use super::{Lang, messages};

type Message = fn() -> String;

/// Patterns for what the libraries say without an error number, each with its translation.
const PHRASES: &[(&str, Message)] = &[
    (
        "failed to lookup address information(: [A-Za-z ]+)?",
        messages::system_lookup_failed,
    ),
    (
        "invalid peer certificate: UnknownIssuer",
        messages::system_untrusted_certificate,
    ),
    (
        "invalid peer certificate",
        messages::system_invalid_certificate,
    ),
    (
        "connection closed before message completed|unexpected end of file|unexpected EOF during [a-z ]+|end of file before message length reached",
        messages::system_closed_early,
    ),
    (
        "operation timed out|deadline has elapsed",
        messages::system_too_slow,
    ),
];

/// Returns `text` with the system's errors in the current language.
pub fn translate(text: &str) -> String {
    let mut translated = text.to_owned();
    if Lang::current() == Lang::En {
        return translated;
    }
    let numbers = text.split("(os error ").skip(1);
    for number in numbers.filter_map(|rest| rest.split_once(')')?.0.parse().ok()) {
        let error = io::Error::from_raw_os_error(number);
        let sentence = messages::system_error_number(describe(error.kind()), number);
        translated = translated.replace(&error.to_string(), &sentence);
    }
    for (pattern, message) in PHRASES {
        if let Ok(pattern) = Regex::new(pattern) {
            translated = pattern
                .replace_all(&translated, NoExpand(&message()))
                .into();
        }
    }
    translated
}

fn describe(kind: ErrorKind) -> String {
    match kind {
        ErrorKind::NotFound => messages::system_not_found(),
        ErrorKind::PermissionDenied => messages::system_permission_denied(),
        ErrorKind::AlreadyExists => messages::system_already_exists(),
        ErrorKind::NotADirectory => messages::system_not_a_directory(),
        ErrorKind::IsADirectory => messages::system_is_a_directory(),
        ErrorKind::DirectoryNotEmpty => messages::system_directory_not_empty(),
        ErrorKind::ReadOnlyFilesystem => messages::system_read_only_filesystem(),
        ErrorKind::StorageFull => messages::system_storage_full(),
        ErrorKind::QuotaExceeded => messages::system_quota_exceeded(),
        ErrorKind::FileTooLarge => messages::system_file_too_large(),
        ErrorKind::InvalidFilename => messages::system_invalid_filename(),
        ErrorKind::CrossesDevices => messages::system_crosses_devices(),
        ErrorKind::ResourceBusy => messages::system_resource_busy(),
        ErrorKind::ArgumentListTooLong => messages::system_argument_list_too_long(),
        ErrorKind::InvalidInput => messages::system_invalid_input(),
        ErrorKind::Unsupported => messages::system_unsupported(),
        ErrorKind::OutOfMemory => messages::system_out_of_memory(),
        ErrorKind::WouldBlock => messages::system_would_block(),
        ErrorKind::BrokenPipe => messages::system_broken_pipe(),
        ErrorKind::TimedOut => messages::system_timed_out(),
        ErrorKind::ConnectionRefused => messages::system_connection_refused(),
        ErrorKind::ConnectionReset => messages::system_connection_reset(),
        ErrorKind::HostUnreachable => messages::system_host_unreachable(),
        ErrorKind::NetworkUnreachable => messages::system_network_unreachable(),
        ErrorKind::AddrInUse => messages::system_addr_in_use(),
        ErrorKind::AddrNotAvailable => messages::system_addr_not_available(),
        _ => messages::system_other(),
    }
}

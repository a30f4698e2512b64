//! Gives access to abx's own stdin, stdout and stderr as unbuffered files, for transfers and for
//! relaying a command's input and output. It duplicates the descriptor, because opening
//! `/dev/stdout` would lose the position in a file, and would fail on a socket.

use std::{fs::File, io};

#[cfg(unix)]
pub fn unbuffered(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
pub fn unbuffered(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

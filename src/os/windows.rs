//! The system calls that abx needs on Windows: they make the console behave as a Unix terminal does,
//! and start and end a background process.
#![allow(unsafe_code)]

use std::{os::windows::process::CommandExt, process::Command};

use windows_sys::Win32::{
    Foundation::{CloseHandle, HANDLE_FLAG_INHERIT, SetHandleInformation},
    System::{
        Console::{
            ENABLE_VIRTUAL_TERMINAL_INPUT, ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode,
            GetConsoleOutputCP, GetStdHandle, STD_ERROR_HANDLE, STD_HANDLE, STD_INPUT_HANDLE,
            STD_OUTPUT_HANDLE, SetConsoleMode, SetConsoleOutputCP,
        },
        Threading::{
            CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, OpenProcess, PROCESS_TERMINATE,
            TerminateProcess,
        },
    },
};

const UTF_8: u32 = 65001;

/// Adds a flag to the console mode of a standard stream, and restores the mode when dropped.
pub struct ConsoleMode {
    stream: STD_HANDLE,
    before: u32,
}

impl ConsoleMode {
    /// Makes the arrow and function keys arrive as escape sequences.
    pub fn for_keys() -> Option<Self> {
        Self::add(STD_INPUT_HANDLE, ENABLE_VIRTUAL_TERMINAL_INPUT)
    }

    /// Returns `None` if the stream is no console, or already has the flag.
    fn add(stream: STD_HANDLE, flag: u32) -> Option<Self> {
        let mut before = 0;
        // SAFETY: the pointer is to a live integer, and both calls only fail for a bad handle.
        let is_added = unsafe {
            let handle = GetStdHandle(stream);
            GetConsoleMode(handle, &mut before) != 0
                && before & flag == 0
                && SetConsoleMode(handle, before | flag) != 0
        };
        is_added.then(|| Self { stream, before })
    }
}

impl Drop for ConsoleMode {
    fn drop(&mut self) {
        // SAFETY: neither call takes a pointer.
        unsafe { SetConsoleMode(GetStdHandle(self.stream), self.before) };
    }
}

/// While this lives, the console takes output as UTF-8 and obeys its escape sequences. The console
/// outlasts abx, so dropping it restores both.
pub struct ConsoleOutput {
    code_page: u32,
    _modes: [Option<ConsoleMode>; 2],
}

impl ConsoleOutput {
    pub fn prepare() -> Self {
        // SAFETY: neither call takes a pointer. Without a console they only fail.
        let code_page = unsafe {
            let before = GetConsoleOutputCP();
            SetConsoleOutputCP(UTF_8);
            before
        };
        let add = |stream| ConsoleMode::add(stream, ENABLE_VIRTUAL_TERMINAL_PROCESSING);
        Self {
            code_page,
            _modes: [STD_OUTPUT_HANDLE, STD_ERROR_HANDLE].map(add),
        }
    }
}

impl Drop for ConsoleOutput {
    fn drop(&mut self) {
        // SAFETY: the call takes no pointer.
        unsafe { SetConsoleOutputCP(self.code_page) };
    }
}

/// Lets the command outlive our console. It must not inherit our standard streams either, or whoever
/// reads them would wait for its end.
pub fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: this clears a flag and closes nothing. For a bad handle, it only fails.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Ends a process at once. Windows has no signal that would let a process without a console clean up.
pub fn terminate(pid: u32) {
    // SAFETY: the handle is used only if it was opened, and is closed once.
    unsafe {
        let process = OpenProcess(PROCESS_TERMINATE, 0, pid);
        if !process.is_null() {
            TerminateProcess(process, 1);
            CloseHandle(process);
        }
    }
}

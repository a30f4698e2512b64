//! Checks, for `mcp deploy`, that a binary can start on `custom.debian10`, the runtime that it gets
//! on Alibaba Cloud's Function Compute. If the binary needs a newer glibc or another C library,
//! this machine's dynamic loader and libraries are bundled with it.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use elf::{ElfBytes, abi, endian::LittleEndian, file::Class};

use super::TOKEN_VARIABLE;
use crate::base::messages;

const RUNTIME_GLIBC: [u32; 2] = [2, 28];
const RUNTIME_LOADER: &str = "/lib64/ld-linux-x86-64.so.2";
/// The file name that the dynamic loader gets among the bundled libraries.
pub const BUNDLED_LOADER: &str = "ld.so";
/// Libraries that glibc before 2.34 loads only when it resolves a host name. The loader does not
/// list them, so they are added by name.
const RESOLVER_LIBRARIES: [&str; 3] = ["libnss_files.so.2", "libnss_dns.so.2", "libresolv.so.2"];

/// Returns the name and path of each library that must be bundled with the binary. The error says
/// why the binary cannot be deployed.
pub fn libraries_to_bundle(path: &Path, bytes: &[u8]) -> Result<Vec<(String, PathBuf)>, String> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes)
        .ok()
        .filter(|file| {
            let header = &file.ehdr;
            (header.class, header.e_machine) == (Class::ELF64, abi::EM_X86_64)
                && [abi::ET_EXEC, abi::ET_DYN].contains(&header.e_type)
                && [abi::ELFOSABI_SYSV, abi::ELFOSABI_GNU].contains(&header.osabi)
        });
    let file = file.ok_or_else(messages::not_linux_x86)?;
    // Recognize abx by a string that every build of it contains.
    if !regex::bytes::Regex::new(TOKEN_VARIABLE).is_ok_and(|name| name.is_match(bytes)) {
        return Err(messages::not_abx());
    }
    let Some(loader) = file
        .segments()
        .into_iter()
        .flatten()
        .find(|segment| segment.p_type == abi::PT_INTERP)
    else {
        return Ok(Vec::new());
    };
    let loader = String::from_utf8_lossy(
        file.segment_data(&loader)
            .map_err(|_| messages::not_linux_x86())?,
    );
    let loader = loader.trim_end_matches('\0');
    let problem = match newest_glibc(&file).filter(|_| loader == RUNTIME_LOADER) {
        Some(version) if version[..] <= RUNTIME_GLIBC[..] => return Ok(Vec::new()),
        Some(version) => messages::glibc_too_new(
            version
                .iter()
                .map(u32::to_string)
                .collect::<Vec<_>>()
                .join("."),
        ),
        None => messages::other_libc(),
    };
    installed_libraries(Path::new(loader), path).ok_or(problem)
}

/// Returns the loader and the libraries that it would load for the binary, or `None` if this
/// machine cannot run the binary.
fn installed_libraries(loader: &Path, binary: &Path) -> Option<Vec<(String, PathBuf)>> {
    let listing = Command::new(loader)
        .arg("--list")
        .arg(std::path::absolute(binary).ok()?)
        .env_remove("LD_PRELOAD")
        .output();
    let listing = String::from_utf8(
        listing
            .ok()
            .filter(|output| output.status.success())?
            .stdout,
    )
    .ok()?;
    let mut libraries = vec![(BUNDLED_LOADER.to_owned(), loader.to_path_buf())];
    // A line reads `libc.so.6 => /lib/libc.so.6 (0x7f00)`. A line whose name is a path is the
    // loader's own, and is skipped because the loader is already listed.
    for (name, location) in listing
        .lines()
        .filter_map(|line| line.trim().split_once(" => "))
    {
        let (path, _) = location.rsplit_once(" (")?;
        if name == "libc.so.6" {
            let resolvers = RESOLVER_LIBRARIES
                .map(|name| (name.to_owned(), Path::new(path).with_file_name(name)));
            libraries.extend(resolvers.into_iter().filter(|(_, path)| path.exists()));
        }
        if !name.contains('/') {
            libraries.push((name.into(), path.into()));
        }
    }
    libraries.sort();
    libraries.dedup_by(|a, b| a.0 == b.0);
    Some(libraries)
}

/// Returns the highest glibc version that the binary's symbols require, such as `[2, 34]`.
fn newest_glibc(file: &ElfBytes<'_, LittleEndian>) -> Option<Vec<u32>> {
    let versions = file.symbol_version_table().ok()??;
    let (symbols, _) = file.dynamic_symbol_table().ok()??;
    let needed = (0..symbols.len()).filter_map(|index| {
        versions
            .get_requirement(index)
            .ok()??
            .name
            .strip_prefix("GLIBC_")
    });
    needed
        .map(|version| {
            version
                .split('.')
                .filter_map(|number| number.parse().ok())
                .collect()
        })
        .max()
}

//! Whether Function Compute's `custom.debian10` runtime could start a file.

use elf::{ElfBytes, abi, endian::LittleEndian, file::Class};

use super::TOKEN_VARIABLE;
use crate::say;

const GLIBC: [u32; 2] = [2, 28];
const LOADER: &[u8] = b"/lib64/ld-linux-x86-64.so.2\0";

pub fn check(bytes: &[u8]) -> Result<(), String> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes).ok().filter(|file| {
        let header = &file.ehdr;
        (header.class, header.e_machine) == (Class::ELF64, abi::EM_X86_64)
            && [abi::ET_EXEC, abi::ET_DYN].contains(&header.e_type)
            && [abi::ELFOSABI_SYSV, abi::ELFOSABI_GNU].contains(&header.osabi)
    });
    let file = file.ok_or_else(say::not_linux_x86)?;
    if !regex::bytes::Regex::new(TOKEN_VARIABLE).is_ok_and(|name| name.is_match(bytes)) {
        return Err(say::not_abx());
    }
    let Some(loader) = file.segments().into_iter().flatten().find(|segment| segment.p_type == abi::PT_INTERP) else {
        return Ok(());
    };
    let newest = newest_glibc(&file).filter(|_| file.segment_data(&loader).is_ok_and(|name| name == LOADER));
    match newest.ok_or_else(say::other_libc)? {
        version if version[..] > GLIBC[..] => {
            Err(say::glibc_too_new(version.iter().map(u32::to_string).collect::<Vec<_>>().join(".")))
        }
        _ => Ok(()),
    }
}

fn newest_glibc(file: &ElfBytes<'_, LittleEndian>) -> Option<Vec<u32>> {
    let (versions, (symbols, _)) = (file.symbol_version_table().ok()??, file.dynamic_symbol_table().ok()??);
    let needed =
        (0..symbols.len()).filter_map(|index| versions.get_requirement(index).ok()??.name.strip_prefix("GLIBC_"));
    needed.map(|version| version.split('.').filter_map(|number| number.parse().ok()).collect()).max()
}

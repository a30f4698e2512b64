//! Takes the reports of `scripts/run.sh` out of a command's stderr. A report is a random mark and a
//! short line, and may be split between two chunks of the stream.

/// The longest that a report's line can be.
const MAX_LINE: usize = 64;

#[derive(Debug, PartialEq)]
pub enum Report {
    Pid(u32),
    Exit(i32),
    /// The command's pipes have closed, and its stdout had this many bytes.
    End(u64),
    UnknownUser,
    MissingDirectory,
}

pub struct ReportScanner {
    prefix: Vec<u8>,
    /// The end of the stream so far, if that may be the start of a report.
    held: Vec<u8>,
}

impl ReportScanner {
    pub fn new(mark: &str) -> Self {
        Self {
            prefix: format!("\x1e{mark} ").into(),
            held: Vec::new(),
        }
    }

    /// Returns the command's own bytes, and the reports that `chunk` completes.
    pub fn scan(&mut self, chunk: &[u8]) -> (Vec<u8>, Vec<Report>) {
        let bytes = [&std::mem::take(&mut self.held), chunk].concat();
        let mut rest = &bytes[..];
        let mut output = Vec::new();
        let mut reports = Vec::new();
        while let Some(start) = rest.iter().position(|byte| *byte == self.prefix[0]) {
            output.extend(&rest[..start]);
            rest = &rest[start..];
            let after_prefix = rest.strip_prefix(&self.prefix[..]);
            let line = after_prefix.and_then(|after| {
                let length = after.iter().take(MAX_LINE).position(|b| *b == b'\n')?;
                Some(&after[..length])
            });
            if let Some(line) = line {
                reports.extend(parse(line));
                rest = &rest[self.prefix.len() + line.len() + 1..];
            } else if self.prefix.starts_with(rest)
                || after_prefix.is_some_and(|after| after.len() < MAX_LINE)
            {
                self.held = rest.into();
                return (output, reports);
            } else {
                output.push(rest[0]);
                rest = &rest[1..];
            }
        }
        output.extend(rest);
        (output, reports)
    }

    /// Returns the bytes that were held back, when no further report will come.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

fn parse(line: &[u8]) -> Option<Report> {
    let words: Vec<_> = str::from_utf8(line).ok()?.split_whitespace().collect();
    Some(match words[..] {
        ["pid", pid] => Report::Pid(pid.parse().ok()?),
        ["exit", status] => Report::Exit(status.parse().ok()?),
        // There is no length if the command has killed the counter.
        ["end"] => Report::End(0),
        ["end", length] => Report::End(length.parse().ok()?),
        ["user"] => Report::UnknownUser,
        ["cwd"] => Report::MissingDirectory,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_are_found_wherever_the_stream_is_cut() {
        let stream = b"\x1em pid 7\r\none\x1e\x1em\x1em exit 3\ntwo\x1e\x1em end  12\n";
        for size in 1..=stream.len() {
            let mut scanner = ReportScanner::new("m");
            let (output, reports): (Vec<_>, Vec<_>) =
                stream.chunks(size).map(|chunk| scanner.scan(chunk)).unzip();
            assert_eq!(output.concat(), b"one\x1e\x1emtwo\x1e", "{size}");
            assert_eq!(
                Vec::from_iter(reports.into_iter().flatten()),
                [Report::Pid(7), Report::Exit(3), Report::End(12)]
            );
        }
    }

    #[test]
    fn a_line_without_an_end_is_not_held_for_ever() {
        let stream = [&b"\x1em "[..], &[b'x'; 100]].concat();
        assert_eq!(ReportScanner::new("m").scan(&stream).0, stream);
    }
}

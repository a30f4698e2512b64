//! One TCP connection, carried by the standard streams of a process in the sandbox. Only HTTP
//! reaches a cloud sandbox's ports from outside, and not those on its own loopback.
//!
//! The process prints one byte once it has connected, and then what the server sends. Its input is
//! framed as for `exec`, since Alibaba's envd cannot close a stdin.

use std::time::Duration;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    base::{Result, error, secret::random_hex},
    client::{
        Sandbox,
        process::{Channel, Event, Launch},
    },
    ops::sandbox::{
        process_tree::{self, frame},
        scripts::Script,
    },
};

const MARK: &str = "ABX_FORWARD_ID";
const BATCH: usize = 256 << 10;

const PERL: &str = r#"
use Socket;
my $server;
for ([AF_INET, pack_sockaddr_in($ARGV[0], INADDR_LOOPBACK)], [AF_INET6, pack_sockaddr_in6($ARGV[0], "\0" x 15 . "\1")]) {
  my $try;
  $server = $try, last if socket($try, $_->[0], SOCK_STREAM, 0) && connect($try, $_->[1]);
}
$server or exit 7;
setsockopt($server, 6, 1, 1);
binmode($_), select($_), $| = 1 for $server, STDIN, STDOUT;
print '+';
my $writer = fork // exit 1;
unless ($writer) {
  close STDOUT; close STDERR;
  while ((my $size = <STDIN>) > 0) { read(STDIN, my $bytes, $size) or last; print $server $bytes or last }
  shutdown($server, 1);
  exit;
}
my ($length, $bytes);
print $bytes while $length = sysread($server, $bytes, 65536);
kill 'KILL', $writer;
exit(defined $length ? 0 : 1);
"#;

/// bash cannot close half of a connection, so after the client's EOF the server has five seconds.
const BASH: &str = r#"
{ exec 3<>"/dev/tcp/127.0.0.1/$0" || exec 3<>"/dev/tcp/::1/$0"; } 2>/dev/null || exit 7
printf +
{
  while read -r size; do
    [ "$size" -gt 0 ] || { read -r -t 5; [ $? -le 128 ] || kill $$; break; }
    dd bs="$size" count=1 iflag=fullblock || break
  done
} <&0 >&3 2>/dev/null &
exec cat <&3
"#;

const PROBE: &str = r#"
if perl -MSocket -e1 2>/dev/null; then command -v perl
elif dd count=0 iflag=fullblock </dev/null 2>/dev/null; then command -v bash
fi
exit 0
"#;

pub struct Relay {
    sandbox: Sandbox,
    port: u16,
    program: String,
    id: String,
}

impl Relay {
    pub async fn find(sandbox: &Sandbox, port: u16) -> Result<Self> {
        let program = String::from_utf8_lossy(&Script::posix(PROBE, &[]).output(sandbox).await?)
            .trim()
            .to_owned();
        if program.is_empty() {
            return Err(error::image_lacks("forward", "perl, bash + dd"));
        }
        Ok(Self {
            sandbox: sandbox.clone(),
            port,
            program,
            id: random_hex::<8>()?,
        })
    }

    pub async fn carry(&self, mut visitor: TcpStream) -> Result<()> {
        _ = visitor.set_nodelay(true);
        let outcome = self.join(&mut visitor).await;
        // A reset, so that a part is not taken for the whole.
        if outcome.is_err() {
            _ = visitor.set_zero_linger();
        }
        outcome
    }

    async fn join(&self, visitor: &mut TcpStream) -> Result<()> {
        let [option, script] = if self.program.ends_with("perl") {
            ["-e", PERL]
        } else {
            ["-c", BASH]
        };
        let launch = Launch {
            program: self.program.clone(),
            args: vec![option.into(), script.into(), self.port.to_string()],
            env: [
                (MARK.into(), self.id.clone()),
                ("LC_ALL".into(), "C".into()),
            ]
            .into(),
            cwd: Some("/".into()),
            stdin: Some(true),
            ..Launch::default()
        };
        let mut running = self.sandbox.start(launch).await?;
        let (handle, (mut incoming, mut outgoing)) = (running.handle.clone(), visitor.split());
        // Both return whether the process has ended.
        let send = async {
            let mut batch = Vec::with_capacity(BATCH);
            while let Ok(length) = incoming.read_buf(&mut batch).await {
                match handle.write_stdin(frame(&batch)).await {
                    Ok(()) if length > 0 => batch.clear(),
                    Ok(()) => std::future::pending().await,
                    Err(cause) => {
                        // The server may have closed, and its last words be on their way.
                        tokio::time::sleep(Duration::from_secs(5)).await;
                        return Err(cause);
                    }
                }
            }
            Ok(false)
        };
        let receive = async {
            let mut greeting = 1;
            loop {
                match running.next_unbroken().await? {
                    Event::Output(Channel::Stdout, bytes) if !bytes.is_empty() => {
                        if outgoing
                            .write_all(&bytes[std::mem::take(&mut greeting)..])
                            .await
                            .is_err()
                        {
                            return Ok(false);
                        }
                    }
                    Event::Output(..) => {}
                    Event::End(_) if greeting == 1 => {
                        return Err(error::nothing_listens(self.port, &self.sandbox.id));
                    }
                    // 143 is bash's five seconds.
                    Event::End(0 | 143) => return Ok(true),
                    Event::End(_) => return Err(error::stream_ended_early()),
                }
            }
        };
        let has_ended = tokio::select! {
            outcome = send => outcome,
            outcome = receive => outcome,
        };
        drop(running);
        if !matches!(has_ended, Ok(true)) {
            handle.abandon().await;
        }
        has_ended.map(drop)
    }

    pub async fn end_all(&self) -> Result<()> {
        let mark = format!("{MARK}={}", self.id);
        let ended = process_tree::end_marked(&self.sandbox, &mark, "", 0);
        tokio::time::timeout(Duration::from_secs(3), ended)
            .await
            .unwrap_or(Ok(()))
    }
}

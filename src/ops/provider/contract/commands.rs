//! The cases of `provider test` that run commands, list and kill processes, and reach a port in the
//! sandbox. The runner in the parent module calls each public function as one case.

use std::time::{Duration, Instant};

use super::bench::{Bench, CaseError, Outcome, expect};
use crate::{
    base::{Result, messages, secret::random_hex},
    client::{
        PortRequest, Sandbox,
        envd::process::Signal,
        process::{Channel, Event, Handle, Launch, Running},
    },
    ops::sandbox::processes,
};

/// A Python HTTP server that answers one request with `42`, or gives up after 15 seconds.
const ONE_REPLY_SERVER: &str = include_str!("one_reply_server.py");

fn launch(words: &[&str]) -> Launch {
    let args = words[1..].iter().map(|word| (*word).into()).collect();
    Launch {
        program: words[0].into(),
        args,
        stdin: Some(false),
        ..Launch::default()
    }
}

fn script(text: &str) -> Launch {
    launch(&["/bin/sh", "-c", text])
}

/// Waits for the command to end, and returns its stdout, stderr and exit status.
async fn collect_output(mut running: Running) -> Result<(String, String, u8)> {
    let mut streams = [String::new(), String::new()];
    loop {
        match running.next_without_reattach().await? {
            Event::Output(channel, bytes) => {
                streams[usize::from(channel == Channel::Stderr)] += &String::from_utf8_lossy(&bytes)
            }
            Event::End(status) => {
                let [stdout, stderr] = streams;
                return Ok((stdout, stderr, status));
            }
        }
    }
}

async fn run(sandbox: &Sandbox, launch: Launch) -> Result<(String, String, u8)> {
    collect_output(sandbox.start(launch).await?).await
}

pub async fn exec_run(bench: &Bench<'_>) -> Outcome {
    let (stdout, _, status) = run(
        &bench.shared().await?,
        launch(&["/bin/echo", "a  b", "$HOME;", "你好"]),
    )
    .await?;
    expect("stdout", stdout, "a  b $HOME; 你好\n").and(expect("exit_code", status, 0))
}

pub async fn exec_exit_code_stderr_and_env(bench: &Bench<'_>) -> Outcome {
    let command = Launch {
        env: [("GREETING".into(), "it's set".into())].into(),
        ..script(r#"echo "$GREETING"; echo oops >&2; exit 7"#)
    };
    let (stdout, stderr, status) = run(&bench.shared().await?, command).await?;
    expect("stdout", stdout, "it's set\n")
        .and(expect("stderr", stderr, "oops\n"))
        .and(expect("exit_code", status, 7))
}

pub async fn exec_stream_order_and_single_exit(bench: &Bench<'_>) -> Outcome {
    let text =
        "i=0; while [ $i -lt 200 ]; do echo $i; i=$((i + 1)); done; sleep 2; echo last; exit 3";
    let mut running = bench.shared().await?.start(script(text)).await?;
    // The first output must arrive well before the exit, which shows that it is streamed.
    let Event::Output(_, first) = running.next_without_reattach().await? else {
        return expect("exec.output", 0, 1);
    };
    let started = Instant::now();
    let (rest, _, status) = collect_output(running).await?;
    let lines: String = (0..200).map(|number| format!("{number}\n")).collect();
    expect(
        "stdout",
        String::from_utf8_lossy(&first).into_owned() + &rest,
        lines + "last\n",
    )?;
    expect("exit_code", status, 3).and(expect(
        "exec.output < exec.exit - 0.5 s",
        started.elapsed().as_millis() > 500,
        true,
    ))
}

pub async fn exec_timeout_is_enforced(bench: &Bench<'_>) -> Outcome {
    let sandbox = bench.shared().await?;
    let started = Instant::now();
    let outcome = run(
        &sandbox,
        Launch {
            timeout: Some(Duration::from_secs(1)),
            ..script("exec sleep 20")
        },
    )
    .await;
    expect(
        "1 s <= timeout < 15 s",
        (1..15).contains(&started.elapsed().as_secs()),
        true,
    )?;
    expect("exit_code != 0", !matches!(outcome, Ok((_, _, 0))), true)
}

pub async fn process_list(bench: &Bench<'_>) -> Outcome {
    let sandbox = bench.shared().await?;
    // The random duration identifies this process in the list.
    let seconds = format!("20.{}", fastrand::u32(100_000..));
    let running = sandbox.start(launch(&["sleep", &seconds])).await?;
    for _ in 0..10 {
        let listed = processes::listed(&sandbox).await?;
        for process in listed
            .iter()
            .filter(|process| process.command.contains(&seconds))
        {
            _ = Handle {
                sandbox: sandbox.clone(),
                pid: process.pid as u32,
            }
            .signal(Signal::SIGNAL_SIGKILL)
            .await;
        }
        if listed
            .iter()
            .any(|process| process.command.contains(&seconds))
        {
            return expect(
                "process.kill: exit_code != 0",
                collect_output(running).await?.2 != 0,
                true,
            );
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    expect("process.list", "", format!("sleep {seconds}"))
}

pub async fn ports_url(bench: &Bench<'_>) -> Outcome {
    let sandbox = bench.shared().await?;
    if run(&sandbox, script("command -v python3")).await?.2 != 0 {
        return Err(CaseError::Skipped(messages::needs_python()));
    }
    let mut answer = Ok(Default::default());
    // Try 0.0.0.0 only if the provider cannot reach a server on the sandbox's loopback address.
    for address in ["127.0.0.1", "0.0.0.0"] {
        let port = fastrand::u16(20_000..32_000);
        let path = format!("/{}", random_hex::<4>()?);
        let _server = sandbox
            .start(launch(&[
                "python3",
                "-c",
                ONE_REPLY_SERVER,
                address,
                &port.to_string(),
            ]))
            .await?;
        for _ in 0..10 {
            tokio::time::sleep(Duration::from_millis(500)).await;
            answer = bench
                .service
                .call_port(
                    &sandbox,
                    &PortRequest {
                        port,
                        path: &path,
                        body: None,
                        token: None,
                    },
                )
                .await;
            if let Ok(found) = answer {
                return expect("ports.url", found, 42);
            }
        }
    }
    Ok(answer.map(drop)?)
}

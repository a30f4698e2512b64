//! The cases of `provider test` that read, write, list, move and remove files in a sandbox. The
//! runner in the parent module calls each public function as one case.

use super::bench::{Bench, Outcome, expect, expect_code};
use crate::{base::error::Code, client::about_path};

const FOLDER: &str = "/tmp/abx-contract";

pub async fn files_roundtrip(bench: &Bench<'_>) -> Outcome {
    let sandbox = bench.shared().await?;
    let path = format!("{FOLDER}/note.txt");
    for text in ["the first is longer\n", "second"] {
        sandbox.write_bytes(&path, text.into()).await?;
        expect(
            "files.read",
            String::from_utf8_lossy(&sandbox.read_bytes(&path, 1 << 20).await?),
            text,
        )?;
    }
    expect(
        "files.stat: size",
        sandbox.stat(&path).await?.map(|entry| entry.size),
        Some(6),
    )
}

pub async fn files_binary_and_unicode(bench: &Bench<'_>) -> Outcome {
    let sandbox = bench.shared().await?;
    let path = format!("{FOLDER}/数据 ü.bin");
    for bytes in [(0..=255).cycle().take(100_000).collect(), Vec::new()] {
        sandbox.write_bytes(&path, bytes.clone()).await?;
        expect(
            "files.read",
            sandbox.read_bytes(&path, 1 << 20).await?,
            bytes,
        )?;
    }
    Ok(())
}

pub async fn files_directory_operations(bench: &Bench<'_>) -> Outcome {
    let sandbox = bench.shared().await?;
    let root = format!("{FOLDER}/tree");
    sandbox.make_dir(&format!("{root}/inner")).await?;
    sandbox
        .write_bytes(&format!("{root}/inner/old"), "x".into())
        .await?;
    sandbox
        .rename(&format!("{root}/inner/old"), &format!("{root}/new"))
        .await?;
    let mut entries: Vec<_> = sandbox
        .list_dir(&root)
        .await?
        .into_iter()
        .map(|entry| (entry.is_dir(), entry.name))
        .collect();
    entries.sort();
    expect(
        "files.list",
        entries,
        [(false, "new".to_owned()), (true, "inner".to_owned())],
    )?;
    expect(
        "files.move",
        sandbox.list_dir(&format!("{root}/inner")).await?.len(),
        0,
    )?;
    sandbox.remove(&root).await?;
    expect("files.remove", sandbox.stat(&root).await?.is_none(), true)
}

pub async fn missing_file_is_a_typed_not_found(bench: &Bench<'_>) -> Outcome {
    let path = format!("{FOLDER}/absent");
    expect_code(
        "files.read",
        bench
            .shared()
            .await?
            .read_bytes(&path, 1)
            .await
            .map_err(about_path(&path)),
        Code::FileNotFound,
    )
}

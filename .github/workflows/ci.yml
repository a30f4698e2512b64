name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: stable

jobs:
  # The scenarios expect Debian, root, and the right to make namespaces and control groups.
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: rust:bookworm
      options: --privileged --cgroupns=host --volume /tmp
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: rustup toolchain install stable --profile default
      - run: .ci/run
      - run: .ci/other-systems

  # These runners cannot run Linux containers, so the binary is tried without an engine.
  macos-and-windows:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-14, windows-2022]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile default
      - run: cargo clippy --locked -- -D warnings
      - run: cargo test --locked --lib
      - run: cargo build --locked
      - run: .ci/smoke target/debug/abx

  archives:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [linux, macos-and-windows]
    strategy:
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-14, windows-2022]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal
      - run: .ci/release
      - uses: actions/upload-artifact@v4
        with:
          name: abx-${{ matrix.system }}
          path: target/dist/*.tar.gz*
          if-no-files-found: error

name: Release

on:
  push:
    tags: ["v[0-9]*"]
  # A rehearsal: it builds everything, and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

defaults:
  run:
    shell: bash

jobs:
  crates:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: The tag names this version
        if: github.event_name == 'push'
        run: test "v$(cargo pkgid firstpass | sed 's/.*[#@]//')" = "$GITHUB_REF_NAME"
      - run: cargo test --workspace --locked
      - run: cargo package --workspace --locked

  binaries:
    strategy:
      fail-fast: false
      matrix:
        # Each is built where it can run, since it writes its own completions and manual pages.
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      CC_x86_64_unknown_linux_musl: musl-gcc
      CC_aarch64_unknown_linux_musl: musl-gcc
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: python scripts/release --target "$TARGET" --out dist
      - name: The binary is static
        if: runner.os == 'Linux'
        run: file "target/$TARGET/release/firstpass" | grep -E 'static(ally|-pie) linked'
      - name: It reviews a change and serves the console
        run: PYTHONPATH=bench python .ci/use-installed "$PWD/target/$TARGET/release/firstpass"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/firstpass*
          if-no-files-found: error

  image:
    strategy:
      matrix:
        include:
          - { architecture: amd64, runner: ubuntu-24.04 }
          - { architecture: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    env:
      VERSION: ${{ github.event_name == 'push' && github.ref_name || 'rehearsal' }}
      ARCHITECTURE: ${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: docker build --file deploy/Dockerfile --tag "firstpass:$VERSION" .
      - name: It reviews a diff
        run: docker run --rm --interactive "firstpass:$VERSION" review --diff - <examples/checkout.diff
      - run: docker save "firstpass:$VERSION" | gzip >"firstpass-image-$ARCHITECTURE.tar.gz"
      - uses: actions/upload-artifact@v7
        with:
          name: image-${{ matrix.architecture }}
          path: firstpass-image-*.tar.gz
          if-no-files-found: error

  draft:
    if: github.event_name == 'push'
    needs: [crates, binaries, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: sha256sum firstpass* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes firstpass* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}

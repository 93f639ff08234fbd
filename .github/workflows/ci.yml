name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    steps:
      - name: Install what the actions need
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git zstd
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/cornu
          key: ci-${{ github.sha }}
          restore-keys: ci-
      - run: git config --global safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  # Started by hand, before a release. The step `conda` needs a client that this image lacks.
  release-check:
    if: github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      # The steps on a clean Debian mount /proc in a chroot.
      options: --cap-add SYS_ADMIN --security-opt apparmor=unconfined
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        steps:
          - cases applications keras2 preprocessing
          - installs no-cuda onednn2 small clean-deb
          - clang
          - neon
          - sanitizers
          - threads
          - fuzz
          - clean-readme
    steps:
      - name: Install what the actions need
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: scripts/release-check ${{ matrix.steps }}

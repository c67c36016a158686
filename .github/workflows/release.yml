# Builds the packages on each platform. For a tag, it attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install the tools
        run: |
          rustup toolchain install 1.95.0 --profile minimal
          rustup default 1.95.0
          pip install --requirement packaging/requirements.txt
      - name: Require the tag to name the version
        if: github.ref_type == 'tag'
        run: '[[ $(cargo pkgid review-budget) == *[@#]"${GITHUB_REF_NAME#v}" ]] || exit 1'
      - run: scripts/package
      - name: Install and run each package
        run: node --test tests/clients/packages.test.ts
      - name: Pack the SDK and the Pi extension, which are the same on every platform
        if: matrix.runner == 'ubuntu-24.04'
        run: npm ci && npm pack --workspace sdk --workspace pi-extension --pack-destination target/packages
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: target/packages
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          # Every platform packs the same launcher, and one copy is kept.
          mkdir packages
          for file in ./*-*/*; do mv "$file" packages; done
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag packages/*

name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 26
          cache: npm
      - run: npm ci
      - run: npm run lint
        if: runner.os == 'Linux'
      # The built command starts the example servers, and lists their tools.
      - run: node dist/manifold.js tools -c gateway.yaml
      # On Windows, vitest.config.ts and test/support/posix.ts leave out what needs POSIX.
      - run: npm test
      - run: npm run test:package
        if: runner.os == 'Linux'

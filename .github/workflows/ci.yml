# The Action and the kind back end cannot run on the machines where they were written, so this is their first trial.
name: ci

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # The examples ask for a recent Go. It is the one that .ci/run uses.
  GO_VERSION: 1.27.3

jobs:
  test:
    name: make test
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-go@v6
        with:
          go-version: ${{ env.GO_VERSION }}
          cache: false
      - name: Install actionlint
        run: go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
      - name: Allow user namespaces, which some tests make as an ordinary user
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # A skip fails in CI, and a few tests need root to give a file to another user.
      - name: make test
        run: sudo env "PATH=$PATH" CI=true GOFLAGS=-buildvcs=false make test

  # This job prepares nothing but Go, as in docs/ci.md, so it shows whether the Action gets its namespaces by itself.
  action:
    name: The Action, on the example DRA driver
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: ${{ env.GO_VERSION }}
          cache: false
      - id: conformance
        uses: ./
        with:
          working-directory: examples/dra-example-driver
      - name: The run was isolated, and agrees with the published report
        env:
          COMMAND: ${{ steps.conformance.outputs.command }}
          REPORT: ${{ steps.conformance.outputs.report }}
        run: |
          jq --exit-status '.suites.dra.network.isolated' "$REPORT/report.json"
          "$COMMAND" report diff reports/dra/dra-example-driver/v0.4.0.json "$REPORT" --gate

  kind:
    name: The kind back end
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-go@v6
        with:
          go-version: ${{ env.GO_VERSION }}
          cache: false
      - name: Install the kind that our tests pin
        run: go -C tests/real/kind install sigs.k8s.io/kind
      - name: Allow user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run the references on real kind clusters
        env:
          PROVIDER_CONFORMANCE_LIVE_KIND: "1"
        run: make real ARGS="-k test_kind_live"

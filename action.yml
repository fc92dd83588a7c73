name: provider-conformance
description: Check a Karpenter provider, a cloud-controller-manager or a DRA driver against its contract, and gate on it

inputs:
  target:
    description: The target file, relative to working-directory.
    default: conformance.toml
  args:
    description: More arguments for `provider-conformance run`. Quotes group words, and nothing is expanded.
    default: ""
  working-directory:
    description: Where the command runs.
    default: .
  artifact-name:
    description: The name of the uploaded report, which must differ for each use in a workflow run.
    default: conformance-report
  cache:
    description: Set it to "false" to restore and save no cache.
    default: "true"
  extras:
    description: Extras to install. A target that names an image needs "image".
    default: ""
  python-version:
    description: The Python that runs the suite. It is not put on PATH.
    default: "3.13"
  allow-user-namespaces:
    description: >-
      Whether to lift AppArmor's restriction of user namespaces during the run, with sudo. "auto" does so only on
      GitHub's own runners, "true" on any runner, and "false" on none.
    default: auto

outputs:
  exit-code:
    description: 0 if the gate holds, 1 if it fails, and 2 if there is no answer.
    value: ${{ steps.gate.outputs.exit-code || '2' }}
  verdict:
    description: The lowest among the suites, of conformant, partial and not-conformant. Empty if there is no answer.
    value: ${{ steps.publish.outputs.verdict }}
  report:
    description: The folder that holds report.json, the other formats and the logs.
    value: ${{ steps.paths.outputs.report }}
  command:
    description: The path of the installed provider-conformance, for later steps.
    value: ${{ steps.paths.outputs.venv }}/bin/provider-conformance

# An expression inside a script would be run as code, so every value reaches its script through env.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: paths
      name: Choose folders and cache keys
      shell: bash
      env:
        CONFORMANCE_DIRECTORY: ${{ inputs.working-directory }}
        CONFORMANCE_TARGET: ${{ inputs.target }}
      run: |
        home="$RUNNER_TEMP/provider-conformance"
        mkdir -p "$home"
        # A new folder each time, so that a run which is refused cannot publish the report of an earlier one.
        work="$(mktemp -d "$home/run.XXXXXX")"
        sum() { { cat -- "$@" 2>/dev/null || true; } | cksum | cut -d ' ' -f 1; }
        target="$(cd -- "$CONFORMANCE_DIRECTORY" 2>/dev/null && sum "$CONFORMANCE_TARGET")" || target=none
        {
          echo "venv=$work/venv"
          echo "report=$work/report"
          echo "pip=$home/pip"
          echo "cache=${PROVIDER_CONFORMANCE_CACHE:-$home/cache}"
          echo "ours=$(sum "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"/fakecloud/cluster/{,binaries/}*.py)"
          echo "target=$target"
          if command -v go >/dev/null; then
            # Fetching a toolchain now would fill the module cache before it is restored.
            export GOTOOLCHAIN=local
            echo "go=$(go env GOVERSION | cut -d ' ' -f 1)"
            echo "go-build=$(go env GOCACHE)"
            echo "go-modules=$(go env GOMODCACHE)"
          fi
        } >>"$GITHUB_OUTPUT"

    - id: tools
      name: Restore the Kubernetes binaries and pip's cache
      if: inputs.cache != 'false'
      uses: actions/cache/restore@v5
      with:
        path: |
          ${{ steps.paths.outputs.cache }}/kubernetes
          ${{ steps.paths.outputs.pip }}
        key: conformance-tools-${{ runner.os }}-${{ runner.arch }}-${{ steps.paths.outputs.ours }}-${{ steps.paths.outputs.target }}
        restore-keys: conformance-tools-${{ runner.os }}-${{ runner.arch }}-${{ steps.paths.outputs.ours }}-

    - id: go
      name: Restore Go's caches
      if: inputs.cache != 'false' && steps.paths.outputs.go != ''
      uses: actions/cache/restore@v5
      with:
        path: |
          ${{ steps.paths.outputs.go-build }}
          ${{ steps.paths.outputs.go-modules }}
        key: conformance-go-${{ runner.os }}-${{ runner.arch }}-${{ steps.paths.outputs.go }}-${{ steps.paths.outputs.target }}-${{ hashFiles('**/go.sum') }}
        restore-keys: |
          conformance-go-${{ runner.os }}-${{ runner.arch }}-${{ steps.paths.outputs.go }}-${{ steps.paths.outputs.target }}-
          conformance-go-${{ runner.os }}-${{ runner.arch }}-${{ steps.paths.outputs.go }}-

    - id: install
      name: Install provider-conformance
      shell: bash
      env:
        CONFORMANCE_PYTHON: ${{ steps.python.outputs.python-path }}
        CONFORMANCE_VENV: ${{ steps.paths.outputs.venv }}
        CONFORMANCE_EXTRAS: ${{ inputs.extras }}
        PIP_CACHE_DIR: ${{ steps.paths.outputs.pip }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        "$CONFORMANCE_PYTHON" -I -m venv "$CONFORMANCE_VENV"
        "$CONFORMANCE_VENV/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          --constraint constraints.txt ".${CONFORMANCE_EXTRAS:+[$CONFORMANCE_EXTRAS]}"

    # Ubuntu 24.04 keeps user namespaces from ordinary users. GitHub's own runner is thrown away after the job, but a
    # self-hosted one is someone's machine, so there the setting is changed only on request.
    - id: namespaces
      name: Allow user namespaces
      shell: bash
      env:
        CONFORMANCE_ALLOW: ${{ inputs.allow-user-namespaces }}
        CONFORMANCE_RUNNER: ${{ runner.environment }}
        CONFORMANCE_SETTING: /proc/sys/kernel/apparmor_restrict_unprivileged_userns
      run: |
        case "$CONFORMANCE_ALLOW" in
          auto | true) ;;
          false) exit 0 ;;
          *) echo '::error title=Bad input::allow-user-namespaces must be auto, true or false.'; exit 2 ;;
        esac
        if [ "$(cat "$CONFORMANCE_SETTING" 2>/dev/null)" != 1 ] || [ "$(id -u)" = 0 ]; then exit 0; fi
        lift=(sysctl -w kernel.apparmor_restrict_unprivileged_userns=0)
        if [ "$CONFORMANCE_ALLOW" = auto ] && [ "$CONFORMANCE_RUNNER" != github-hosted ]; then
          remedy="Set allow-user-namespaces to true, or have the runner's owner run: sudo ${lift[*]}"
        elif sudo -n "${lift[@]}"; then
          echo "lifted=true" >>"$GITHUB_OUTPUT"
          exit 0
        else
          remedy="The Action could not change that. Have the runner's owner run: sudo ${lift[*]}"
        fi
        cost="The run will not be isolated, and the node suite and DRA drivers with fixed paths cannot start."
        echo "::warning title=AppArmor restricts user namespaces on this runner::$cost $remedy"

    - id: gate
      name: Run the checks
      shell: bash
      env:
        CONFORMANCE_VENV: ${{ steps.paths.outputs.venv }}
        CONFORMANCE_REPORT: ${{ steps.paths.outputs.report }}
        CONFORMANCE_DIRECTORY: ${{ inputs.working-directory }}
        CONFORMANCE_TARGET: ${{ inputs.target }}
        CONFORMANCE_ARGS: ${{ inputs.args }}
        PROVIDER_CONFORMANCE_CACHE: ${{ steps.paths.outputs.cache }}
      run: |
        # The log quotes the implementation, so the runner must obey nothing in it until it sees this token again.
        token="$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
        echo "::stop-commands::$token"
        "$CONFORMANCE_VENV/bin/python" -I -c '
        import os, shlex, sys
        command, directory, target, report, args = sys.argv[1:]
        try:
            os.chdir(directory)
            os.execv(command, [command, "run", "--config", target, "--out", report, *shlex.split(args)])
        except OSError as error:
            sys.exit(f"cannot run in working-directory {directory}: {error.strerror}")
        except ValueError as error:
            sys.exit(f"cannot split args into words: {error}")
        ' "$CONFORMANCE_VENV/bin/provider-conformance" \
          "$CONFORMANCE_DIRECTORY" "$CONFORMANCE_TARGET" "$CONFORMANCE_REPORT" "$CONFORMANCE_ARGS" 2>&1 &
        run=$!
        # A cancelled job signals only this shell. The run then needs a moment to write its report.
        trap 'kill -TERM "$run"; wait "$run" || true' INT TERM
        code=0
        wait "$run" || code=$?
        printf '\n::%s::\n' "$token"
        if [ "$code" -gt 2 ] || [ ! -f "$CONFORMANCE_REPORT/report.json" ]; then code=2; fi
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"

    - id: restrict
      name: Restrict user namespaces again
      if: always()
      shell: bash
      env:
        CONFORMANCE_LIFTED: ${{ steps.namespaces.outputs.lifted }}
      run: |
        restore=(sysctl -w kernel.apparmor_restrict_unprivileged_userns=1)
        if [ "$CONFORMANCE_LIFTED" = true ] && ! sudo -n "${restore[@]}"; then
          echo "::warning title=User namespaces are still allowed on this runner::Run: sudo ${restore[*]}"
        fi

    - id: publish
      name: Write the job summary and the annotations
      if: always()
      shell: bash
      env:
        CONFORMANCE_VENV: ${{ steps.paths.outputs.venv }}
        CONFORMANCE_REPORT: ${{ steps.paths.outputs.report }}
        CONFORMANCE_CODE: ${{ steps.gate.outputs.exit-code }}
      run: |
        if [ ! -f "$CONFORMANCE_REPORT/report.json" ]; then
          why="The run wrote no report. The job's log says why, unless args has --out, which the Action must set itself."
          echo "::error title=The run has no answer::$why"
          printf '## Conformance\n\n**The run has no answer** (exit 2)\n\n%s\n' "$why" >>"$GITHUB_STEP_SUMMARY"
          exit 0
        fi
        if [ "$CONFORMANCE_CODE" = 0 ] || [ "$CONFORMANCE_CODE" = 1 ]; then
          "$CONFORMANCE_VENV/bin/python" -I -c '
        import json, sys
        verdicts = json.load(sys.stdin.buffer)["verdicts"].values()
        print("verdict=" + min(verdicts, key=["not-conformant", "partial", "conformant"].index))
        ' <"$CONFORMANCE_REPORT/report.json" >>"$GITHUB_OUTPUT"
        fi
        "$CONFORMANCE_VENV/bin/provider-conformance" report render "$CONFORMANCE_REPORT" --format github
        cat "$CONFORMANCE_REPORT/summary.md" >>"$GITHUB_STEP_SUMMARY"

    - name: Upload the report
      if: always() && steps.paths.outputs.report != ''
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.paths.outputs.report }}
        if-no-files-found: ignore

    # A key is written once. A run with no answer may have built only half, so it leaves the plain key to a later one.
    - name: Save the Kubernetes binaries and pip's cache
      if: ${{ !cancelled() && steps.tools.outcome == 'success' && steps.tools.outputs.cache-hit != 'true' && steps.gate.outputs.exit-code != '' }}
      uses: actions/cache/save@v5
      with:
        path: |
          ${{ steps.paths.outputs.cache }}/kubernetes
          ${{ steps.paths.outputs.pip }}
        key: ${{ steps.tools.outputs.cache-primary-key }}${{ steps.gate.outputs.exit-code == '2' && format('-{0}', github.run_id) || '' }}

    - name: Save Go's caches
      if: ${{ !cancelled() && steps.go.outcome == 'success' && steps.go.outputs.cache-hit != 'true' && steps.gate.outputs.exit-code != '' }}
      uses: actions/cache/save@v5
      with:
        path: |
          ${{ steps.paths.outputs.go-build }}
          ${{ steps.paths.outputs.go-modules }}
        key: ${{ steps.go.outputs.cache-primary-key }}${{ steps.gate.outputs.exit-code == '2' && format('-{0}', github.run_id) || '' }}

    - id: end
      name: End with the gate's exit code
      if: always()
      shell: bash
      env:
        CONFORMANCE_CODE: ${{ steps.gate.outputs.exit-code }}
      run: exit "${CONFORMANCE_CODE:-2}"

name: longrein verify
description: Build and test a pull request, run its gates, and prove that the tests check the change.
branding:
  icon: check-circle
  color: green

inputs:
  strict:
    description: Pass only if the tests are proven to check the change. `true` or `false`.
    default: "false"
  args:
    description: More flags for `longrein verify`, split at white space.
    default: ""
  working-directory:
    description: Where the repository is checked out.
    default: "."
  executable:
    description: A longrein that is already installed. By default the Action installs its own version.
    default: ""

runs:
  using: composite
  steps:
    # Into a folder of its own and off PATH, so that the project's checks keep the job's Python.
    - id: install
      if: inputs.executable == ''
      shell: bash
      run: |
        for python in python3 python3.{15,14,13,12,11} "$RUNNER_TOOL_CACHE"/Python/3.*/*/bin/python3; do
          # -I, or a module of the pull request's could stand in for venv or pip.
          if "$python" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            folder=$(mktemp -d "$RUNNER_TEMP/longrein.XXXXXX")
            "$python" -I -m venv "$folder"
            "$folder/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
            echo "executable=$folder/bin/longrein" >>"$GITHUB_OUTPUT"
            exit 0
          fi
        done
        echo "::error::longrein needs Python 3.11 or later, with venv. Add actions/setup-python before it."
        exit 2
    # Inputs arrive as variables: pasted into the script, they would be code.
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_EXECUTABLE: ${{ inputs.executable || steps.install.outputs.executable }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        case "$INPUT_STRICT" in
          true) strict=--strict ;;
          false) strict= ;;
          *) echo "::error::The input strict is neither true nor false."; exit 2 ;;
        esac
        set -f
        exec "$INPUT_EXECUTABLE" verify --github $strict $INPUT_ARGS

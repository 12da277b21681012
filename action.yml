name: Sheriff
description: Explains CI failures, cherry-picks and syncs release branches, with no server.
branding:
  icon: shield
  color: yellow

inputs:
  token:
    description: The token to act with. An App's can push workflow files, and its pull requests start CI.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    # Both steps keep out of the workspace, where an earlier job may have left a pull request's code.
    - name: Install Sheriff
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        "$PYTHON" -m venv --without-pip "$RUNNER_TEMP/sheriff-action"
        "$PYTHON" -m pip --python "$RUNNER_TEMP/sheriff-action/bin/python" install \
          --quiet --disable-pip-version-check --no-compile --requirement requirements-action.txt

    - name: Handle the event
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        "$RUNNER_TEMP/sheriff-action/bin/python" -m handlers.cli event

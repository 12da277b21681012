# Sheriff dispatches this workflow to run a failing test on your runners.
# Keep it as .github/workflows/sheriff.yml, on the default branch and on the branch `sheriff-runs`.
#
# It runs the code of pull requests that a maintainer has approved. Give it no secrets and no
# caches. Sheriff sends its probe with each dispatch, so an upgrade needs no change here.
name: Sheriff
run-name: Sheriff ${{ inputs.id }}

on:
  workflow_dispatch:
    inputs:
      id:
        description: How Sheriff finds this run
        required: true
      labels:
        description: The runner's labels, as JSON
        required: true
      container:
        description: The image to run in, if any
      container_options:
        description: Options for that container
      minutes:
        description: The time limit
        required: true
      parcel:
        description: The probe and its orders
        required: true

permissions:
  actions: read # for CI's build artifacts
  contents: read

jobs:
  probe:
    runs-on: ${{ fromJSON(inputs.labels) }}
    container:
      image: ${{ inputs.container }}
      options: ${{ inputs.container_options }}
    timeout-minutes: ${{ fromJSON(inputs.minutes) }}
    steps:
      - name: Unpack
        run: |
          python3 -I - <<'PYTHON'
          import base64, json, os, pathlib, zlib
          event = json.loads(pathlib.Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
          probe = zlib.decompress(base64.b64decode(event["inputs"]["parcel"]))
          pathlib.Path(os.environ["RUNNER_TEMP"], "sheriff.pyz").write_bytes(probe)
          PYTHON

      # The only step with a token. It ends before any of the project's code starts.
      - name: Fetch
        run: python3 -I "$RUNNER_TEMP/sheriff.pyz" fetch
        env:
          GITHUB_TOKEN: ${{ github.token }}

      - name: Build
        run: python3 -I "$RUNNER_TEMP/sheriff.pyz" build

      - name: Run
        run: python3 -I "$RUNNER_TEMP/sheriff.pyz" run

      - name: Report
        uses: actions/upload-artifact@v7 # Enterprise Server needs v3.2.2
        with:
          name: sheriff-report
          path: ${{ runner.temp }}/sheriff/report.jsonl
          if-no-files-found: error
          retention-days: 7

      # The runner can't remove what a container leaves as root.
      - name: Clean up
        if: always()
        run: |
          chmod -R u+w "$RUNNER_TEMP/sheriff" || true
          rm -rf "$RUNNER_TEMP/sheriff" "$RUNNER_TEMP/sheriff.pyz"

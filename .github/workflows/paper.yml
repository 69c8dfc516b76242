name: Paper profile

# Only by hand, which needs write access. It spends money and runs on the project's own machines.
on:
  workflow_dispatch:
    inputs:
      chapters:
        description: Chapters, with spaces between. Empty means all that the profile changes.
        default: ""
      backbone:
        description: A smaller model in place of Llama-3-8B. This uploads pages, and no tables.
        default: ""
      runners:
        description: How many GPU runners there are.
        default: "1"
      batch:
        description: Send paid requests through the Batch API, at half the price. The runner waits.
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: make test-all

  plan:
    runs-on: ubuntu-latest
    outputs:
      chapters: ${{ steps.list.outputs.chapters }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: list
        env:
          ASKED: ${{ inputs.chapters }}
        run: |
          chapters=$(sed -n 's/^\([a-z-]*\):$/\1/p' profiles/paper.yml | jq -Rnc '
            [inputs] as $all | ($ENV.ASKED | split(" ") - [""] | unique) as $asked
            | if $asked == [] then $all
              elif $asked - $all == [] then $asked
              else error("Not in the paper profile: \($asked - $all)") end')
          echo "chapters=$chapters" >>"$GITHUB_OUTPUT"

  run:
    needs: [test, plan]
    strategy:
      fail-fast: false
      # A job that waits for a runner is cancelled after a day, but not one that waits for this.
      max-parallel: ${{ fromJSON(inputs.runners) }}
      matrix:
        chapter: ${{ fromJSON(needs.plan.outputs.chapters) }}
    runs-on: [self-hosted, linux, gpu]
    environment: paper
    timeout-minutes: 7200
    env:
      CHAPTER: ${{ matrix.chapter }}
      BACKBONE: ${{ inputs.backbone }}
      CAUSALPREF_BATCH: ${{ inputs.batch }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - name: Test the CUDA paths
        run: python -m pytest tests/*/test_{gpu_paths,heads,penalty,scoring,shared_prefixes}.py
      - name: Take up the tables of an unfinished attempt at this commit
        uses: actions/cache/restore@v4
        with:
          path: data/recorded/paper/${{ matrix.chapter }}
          key: paper-${{ matrix.chapter }}-${{ github.sha }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: paper-${{ matrix.chapter }}-${{ github.sha }}-
      - name: Run the chapter through papermill
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        # It stops two hours before the job's limit, so that the last steps still run.
        run: |
          if [ -z "$BACKBONE" ]; then
            timeout --signal INT --kill-after 30m 118h make record PROFILE=paper CHAPTERS="$CHAPTER"
          else
            causalpref run "$CHAPTER" --profile paper --backbone="$BACKBONE" --out _build/page
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ inputs.backbone && 'page' || 'tables' }}-${{ matrix.chapter }}
          path: ${{ inputs.backbone && '_build/page' || format('data/recorded/paper/{0}', matrix.chapter) }}
          if-no-files-found: error
      - if: ${{ !success() && !inputs.backbone }}
        uses: actions/cache/save@v4
        with:
          path: data/recorded/paper/${{ matrix.chapter }}
          key: paper-${{ matrix.chapter }}-${{ github.sha }}-${{ github.run_id }}-${{ github.run_attempt }}
      # Under another name, so that the published book never takes them for a whole run.
      - if: ${{ !success() && !inputs.backbone }}
        uses: actions/upload-artifact@v4
        with:
          name: unfinished-${{ matrix.chapter }}-${{ github.run_attempt }}
          path: data/recorded/paper/${{ matrix.chapter }}
          if-no-files-found: ignore
